from pathlib import Path

import pyarrow as pa
import pytest

from striate import StriateError
from striate.data import source


def test_spilled_batches_come_back_whole_in_bounded_parts(monkeypatch):
    monkeypatch.setattr(source, "PART_ROWS", 5)
    batches = [
        pa.record_batch({"n": [n, None], "label": pa.array([f"a{n}", "b"]).dictionary_encode()})
        for n in range(5)
    ]
    parts = source.spill(batches[0].schema, iter(batches))
    assert [part([]).num_rows for part in parts] == [4, 4, 2]
    read = pa.concat_tables(part(["label", "n"]) for part in parts)
    assert read.column_names == ["label", "n"]
    assert read.to_pydict() == pa.Table.from_batches(batches).to_pydict()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    part, table = source.SpilledPart(source.TemporaryFolder(), 0), pa.table({"n": [1]})
    part.path.symlink_to("/dev/full")
    with pytest.raises(StriateError, match="more room"):
        part.write(table.schema, [table])
