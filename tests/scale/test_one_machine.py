from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import striate
from striate import StriateError
from striate.data import source, streams
from striate.data.table import Block
from striate.measures.target import read_target
from striate.runtime.shards import LocalShards
from striate.sampling import shuffling
from striate.sampling.design import Design

OPTIONS = {"target": "spend", "top": 2, "drop_columns": ["grade"]}


@pytest.fixture
def small_parts(monkeypatch):
    return lambda rows: monkeypatch.setattr(source, "PART_ROWS", rows)


def test_a_large_stream_goes_to_temporary_files(frame, monkeypatch):
    expected = striate.find(frame, **OPTIONS).to_dict()
    monkeypatch.setattr(streams, "MEMORY_BYTES", 50_000)
    monkeypatch.setattr(streams, "_RUN_BYTES", 20_000)
    with duckdb.connect() as connection:
        relation = connection.from_df(frame)
        assert len(striate.read_table(relation.to_arrow_reader(100)).source.parts) > 5
        assert striate.read_table(relation).source.held
        for data in (lambda: relation, lambda: relation.to_arrow_reader(100)):
            assert striate.find(data(), **OPTIONS).to_dict() == expected


def test_a_table_that_cannot_fit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("striate.data.table.free_bytes", lambda: 50_000_000)
    monkeypatch.setattr(Block, "for_each", None)
    with pytest.raises(StriateError, match=r"5,000,000 rows of 1 columns? need about .* 0\.05 GB.*Dask"):
        striate.read_table({"x": pa.nulls(5_000_000, pa.int8())})


def test_a_measure_that_cannot_fit_is_refused(frame, monkeypatch):
    monkeypatch.setattr("striate.data.table._ALWAYS_FITS", 0)
    monkeypatch.setattr("striate.data.table.free_bytes", lambda: 200_000)
    assert striate.find(frame, target="spend", top=1)
    with pytest.raises(StriateError, match="statistics of 3,000 rows need"):
        striate.find(frame, target="spend", measure="quadratic")


def test_only_a_few_columns_are_read_at_a_time(frame, monkeypatch):
    expected, widths, read = striate.associations(frame).to_dict(), [], Block.read
    monkeypatch.setattr("striate.data.table._CELLS_READ_AT_ONCE", 3 * len(frame))
    monkeypatch.setattr(Block, "read", lambda block, names: widths.append(len(names)) or read(block, names))
    assert striate.associations(frame, threads=1).to_dict() == expected
    assert max(widths) == 3


def test_reading_reports_every_part(frame, small_parts):
    small_parts(300)
    shares = []
    striate.read_table(frame, threads=1, progress=lambda stage, done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert len(set(shares)) == 20


@pytest.mark.parametrize("target", ["spend", "plan", ["spend", "visits"]])
def test_what_a_large_table_computes_again_is_the_same(frame, small_parts, monkeypatch, target):
    expected = striate.find(frame, target=target, top=1).to_dict()
    small_parts(700)
    monkeypatch.setattr(striate.Table, "is_large", True)
    assert striate.find(frame, target=target, top=1).to_dict() == expected


def test_giving_up_on_faint_patterns_loses_no_planted_group():
    random = np.random.default_rng(0)
    x = random.integers(0, 10, (3, 200_000))
    table = {"a": x[0], "b": x[1], "c": x[2]}
    table["y"] = random.normal(size=200_000) + 0.5 * (x[0] < 3) + 0.06 * (x[1] >= 7)
    found = striate.find(table, target="y", direction="higher", min_size=40_000)
    assert [subgroup.rule.text for subgroup in found] == ["a <= 2", "b >= 7"]


def test_a_view_keeps_nothing():
    calls = []
    view = LocalShards([1, 2]).view(lambda shard: calls.append(shard) or 10 * shard)
    assert not calls
    assert view.reduce(lambda shard: [shard]) == view.map(lambda shard: [shard]).reduce(list) == [10, 20]
    assert calls == [1, 2, 1, 2]


@pytest.mark.parametrize("pool_rows", [500, 10_000])
def test_shuffles_stay_within_cells_whatever_the_parts(frame, small_parts, monkeypatch, pool_rows):
    monkeypatch.setattr(shuffling, "POOL_ROWS", pool_rows)
    cells = (frame.age >= 40).to_numpy().astype(np.int32)
    numbered = frame.assign(target=(frame.index + 10_000.0 * cells).where(frame.spend.notna()))

    def dealt(part_rows):
        small_parts(part_rows)
        rows = read_target(striate.read_table(numbered), ["target"], None, None).rows
        rows = rows.map(lambda shard: replace(shard, cells=cells[shard.block.row_numbers]))
        shuffled = shuffling.Pool.of(rows, Design()).permute(rows, 0, with_weights=False)
        return np.concatenate(shuffled.shards.reduce(lambda shard: [shard.outcomes[shard.is_active, 0]]))

    whole, original = dealt(10_000), numbered.target.dropna().to_numpy()
    assert (dealt(170) == whole).all()
    assert (whole // 10_000 == original // 10_000).all()
    assert set(whole) <= set(original)
    assert (whole != original).mean() > 0.98


@pytest.mark.parametrize(("rate", "is_shuffled"), [(0.3, False), (0.001, True)])
def test_large_subgroups_need_no_shuffles_unless_the_class_is_rare(rate, is_shuffled):
    random, stages = np.random.default_rng(0), set()
    noise = {"x": random.normal(size=120_000), "y": random.random(120_000) < rate}
    striate.find(noise, target="y", min_size=40_000, progress=lambda stage, *_: stages.add(stage))
    assert ("Testing against shuffled targets" in stages) == is_shuffled
