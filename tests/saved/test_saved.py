"""Saved files: those of every released format open, and no other gets past the loader."""

import copy
import json
import random
from functools import reduce
from operator import getitem
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import striate
from striate import StriateError, loading
from striate.display.result import FORMAT

HERE = Path(__file__).parent
SAMPLES = sorted(HERE.glob("format-*/*.json"))
every_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def locations(stored, location=()):
    yield location, stored
    if isinstance(stored, dict | list):
        for key, value in stored.items() if isinstance(stored, dict) else enumerate(stored):
            yield from locations(value, (*location, key))


def test_every_kind_has_a_sample():
    assert {path.stem for path in HERE.glob(f"format-{FORMAT}/*.json")} == set(loading._CLASSES)


@every_sample
def test_a_sample_opens_and_loses_nothing(path):
    stored, result = json.loads(path.read_text()), striate.load_result(path)
    again = dict(locations(result.to_dict()))
    for location, value in locations(stored):
        # Text and SQL are made anew from the conditions, and a later release may spell them better.
        if not isinstance(value, dict | list) and location[-1] not in ("format", "text", "sql"):
            assert again[location] == (pytest.approx(value) if isinstance(value, float) else value), location
    assert result.kind == path.stem
    assert len(result.to_frame())
    assert result.plot().axes


@every_sample
def test_a_sample_s_rules_select_the_rows_that_they_did(path):
    rows, result = pq.read_table(path.with_name("rows.parquet")), striate.load_result(path)
    rules = [
        entry
        for _, entry in locations(json.loads(path.read_text()))
        if isinstance(entry, dict) and "sql" in entry
    ]
    assert rules or result.kind == "associations"
    for entry in rules:
        as_saved = duckdb.from_arrow(rows).select(f"({entry['sql']}) IS TRUE").fetchall()
        if "conditions" in entry:  # A segment has only SQL.
            assert striate.Rule.from_dict(entry).mask(rows).tolist() == [holds for (holds,) in as_saved]
    if result.kind in ("subgroups", "binning", "selection", "exploration"):
        assert striate.apply(path, rows).to_frame().num_rows == len(rows)


@every_sample
def test_damage_is_refused_or_harmless(path, tmp_path):
    """Whatever is lost or changed in a file, it gives a StriateError or a result that works."""
    stored, draw, refused = json.loads(path.read_text()), random.Random(0), 0
    rows = pq.read_table(path.with_name("rows.parquet")).slice(0, 50)
    by_shape = {
        (len(location), *(key for key in location if isinstance(key, str))): location
        for location, _ in locations(stored)
    }
    for *parents, key in list(by_shape.values())[1:]:
        damaged = copy.deepcopy(stored)
        if (value := draw.choice([..., None, "x", -1, [], {}, [[]]])) is ...:
            del reduce(getitem, parents, damaged)[key]
        else:
            reduce(getitem, parents, damaged)[key] = value
        (tmp_path / "damaged.json").write_text(json.dumps(damaged))
        try:
            result = striate.load_result(tmp_path / "damaged.json")
            result.to_json(), result._repr_html_(), result.to_frame()
            striate.apply(result, rows).to_dict()
        except StriateError as error:
            refused += "damaged.json" in str(error)
    assert refused > 3


WHOLE = (HERE / "format-1/subgroups.json").read_bytes() if SAMPLES else b""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (WHOLE[: len(WHOLE) // 2], "damaged"),
        (WHOLE + WHOLE, "damaged"),
        (WHOLE.replace(b'"rows": ', b'"rows": NaN, "other": '), "damaged"),
        (WHOLE.replace(b'"format": 1', b'"format": 0'), "damaged"),
        (WHOLE.replace(b'"column": ', b'"name": '), "damaged.*is not a condition"),
        (b'{"a":' * 100_000, "damaged"),
        (b'{"name": "x"}', "not a result"),
        (b"[1, 2]", "not a result"),
        (b"age,y\n1,2\n", "not a result"),
        (b"\x80\x04\x95 a pickle", "not a result"),
        (b'{"format": 99, "kind": "forest"}', "format 99, from a newer Striate. Upgrade"),
        (b'{"format": 1, "kind": "forest"}', "kind 'forest'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "saved.json").write_bytes(content)
    with pytest.raises(StriateError, match=rf"saved\.json .*{message}"):
        striate.load_result(tmp_path / "saved.json")


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "none.json"):
        with pytest.raises(StriateError, match="Cannot read"):
            striate.load_result(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_a_windows_shell_or_editor_wrote(tmp_path, encoding):
    (tmp_path / "saved.json").write_text(WHOLE.decode(), encoding, newline="\r\n")
    assert len(striate.load_result(tmp_path / "saved.json")) == len(json.loads(WHOLE)["subgroups"])


def test_a_save_that_fails_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "saved.json"
    path.write_bytes(WHOLE)

    def fill_the_disk(self, text, **options):
        self.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    result = striate.load_result(path)
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(StriateError, match="No space left"):
        result.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (WHOLE, [path])
