"""Whether a table will fit in memory, known before any of it is filled."""

from striate.data.table import Table
from striate.errors import StriateError
from striate.runtime.cluster import Cluster
from striate.runtime.memory import cluster_bytes, free_bytes
from striate.wording import count_of

# Besides its codes, a row has a target, a statistic, its cell among the listed subgroups, and bits of row sets.
_ROW_BYTES = 24
_ALWAYS_FITS = 1 << 26


def check_codes_fit(rows: int, columns: int, cluster: Cluster | None) -> None:
    _check(f"{rows:,} rows of {count_of(columns, 'column')}", rows * (columns + _ROW_BYTES), cluster)


def check_statistics_fit(table: Table, width: int) -> None:
    """For a measure that keeps many floats for each row, and as many again for a shuffled target."""
    what = f"This measure's statistics of {table.rows:,} rows"
    _check(what, 2 * 8 * width * table.rows, table.options.client)


def _check(what: str, needed: int, cluster: Cluster | None) -> None:
    if needed <= _ALWAYS_FITS or needed <= (room := cluster_bytes(cluster) if cluster else free_bytes()):
        return
    if cluster is None or cluster.is_local:
        holder, remedy = "this machine has", "Run on a Dask cluster with `client` (--client ADDRESS)"
    else:
        holder, remedy = "the Dask workers have", "Add workers"
    raise StriateError(
        f"{what} need about {needed / 1e9:,.2f} GB of memory, and {holder} room for {room / 1e9:,.2f} GB. "
        f"{remedy}, or use less of the table with `columns` or `where`."
    )
