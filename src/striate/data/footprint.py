"""Whether a table's codes will fit, known before any of them is written."""

from striate.errors import StriateError
from striate.runtime.cluster import Cluster
from striate.runtime.memory import cluster_bytes, free_bytes

# Besides its codes, a row has a target, a shuffled one, and its cell among the listed subgroups.
_ROW_BYTES = 24
_WEIGHT_BYTES = 8
_ALWAYS_FITS = 1 << 26


def bytes_needed(rows: int, columns: int, weighted: bool) -> int:
    return rows * (columns + _ROW_BYTES + _WEIGHT_BYTES * weighted)


def check_fits(rows: int, columns: int, weighted: bool, cluster: Cluster | None) -> None:
    needed = bytes_needed(rows, columns, weighted)
    if needed <= _ALWAYS_FITS or needed <= (room := cluster_bytes(cluster) if cluster else free_bytes()):
        return
    if cluster is None or cluster.is_local:
        holder, remedy = "this machine has", "Run on a Dask cluster with `client` (--client ADDRESS)"
    else:
        holder, remedy = "the Dask workers have", "Add workers"
    raise StriateError(
        f"{rows:,} rows of {columns:,} columns need about {needed / 1e9:,.2f} GB of memory, and {holder} room "
        f"for {room / 1e9:,.2f} GB. {remedy}, or use less of the table with `columns` or `where`."
    )
