"""The table, its slices and its segments, against a recount with masks and SQL."""

import json
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import striate
from striate import StriateError
from striate.data.preparing import prepare
from striate.measures.evaluator import RuleEvaluator, read_target_again
from striate.options.table import TableOptions
from striate.subgroups.segments import measure_segments


def overlapping(seed, rows=3000):
    """Groups that overlap, one inside another, and missing values in a column that a rule uses."""
    draw = np.random.default_rng(seed)
    a, b, c = draw.integers(0, 10, (3, rows))
    is_missing, kind = draw.random(rows) < 0.1, draw.choice(list("pqrs"), rows)
    level = 0.05 + 0.35 * (a < 4) + 0.3 * ((a < 2) & (c < 4)) + 0.25 * ((b > 6) & ~is_missing)
    return pa.table(
        {
            "a": a,
            "b": pa.array(b, mask=is_missing),
            "c": c,
            "kind": kind,
            "w": draw.uniform(0.5, 2, rows),
            "y": draw.random(rows) < level,
            "amount": draw.exponential(level),
        }
    )


def selected(table, sql):
    return np.array(duckdb.from_arrow(table).select(f"({sql}) IS TRUE").fetchall())[:, 0]


def assert_recounted(segments, table, target, over=None, weights=None):
    masks = np.array([selected(table, segment.sql) for segment in segments])
    assert (masks.sum(axis=0) == 1).all()
    assert segments[-1].text == "everyone else"
    scale = np.ones(len(table)) if weights is None else table[weights].to_numpy()
    y, x = scale * table[target].to_numpy(), scale * (table[over].to_numpy() if over else 1)
    for segment, mask in zip(segments, masks, strict=True):
        assert segment.size == mask.sum()
        if segment.size:
            assert segment.estimate.value == pytest.approx(y[mask].sum() / x[mask].sum())
            assert segment.estimate.details["share_of_total"] == pytest.approx(y[mask].sum() / y.sum())
            assert segment.estimate.details["lift"] == pytest.approx(
                segment.estimate.value * x.sum() / y.sum()
            )


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y", {}),
        ("amount", {"weights": "w"}),
        ("amount", {"per": "w"}),
        ("y", {"ranking": "quality", "top": 10, "alpha": None, "prune": False}),
    ],
)
def test_the_segments_of_every_slice_agree_with_a_recount(target, options):
    table = overlapping(1)
    found = striate.find(table, target, columns=["a", "b", "c", "kind"], **options)
    assert len(found) >= 2
    for part in [found, found[:0], found[:1], found[:2], found[:-1], found[1:], found[::-1], found[1:][:1]]:
        assert len(part.segments) == max(part.numbers, default=0) + 1
        assert_recounted(part.segments, table, target, options.get("per"), options.get("weights"))
        names = Counter(name for (name,) in duckdb.from_arrow(table).select(part.sql()).fetchall())
        assert names == {segment.text: segment.size for segment in part.segments if segment.size}


def test_a_rule_inside_another_keeps_its_rows():
    table = overlapping(2)
    info = striate.find(table, "y", columns="a").target_info
    evaluator = RuleEvaluator(info, read_target_again(prepare(table, TableOptions(), ["y"]), info))
    wide, narrow, other = (own.rule for own in striate.check(table, ["a < 4", "a < 2", "b >= 7"], "y"))
    segments = measure_segments(evaluator, [wide, narrow, other])
    assert [own.number for own in segments] == [2, 1, 3, None]
    assert segments[0].size == narrow.mask(table).sum()
    assert_recounted(segments, table, "y")


@pytest.fixture(scope="module")
def found():
    return striate.find(striate.demo_table(), "churned")


def test_a_slice_is_printed_plotted_and_saved(found, tmp_path):
    for part, texts in [(found[:2], ["everyone else"]), (found[1:], ["in none of #1 to #3", "\n2  bill"])]:
        assert isinstance(part, striate.Subgroups)
        assert all(text in str(part) for text in texts) and "nothing else" not in str(part)
        assert len(part.plot().axes[0].get_yticklabels()) == 4
        part.save(tmp_path / "part.json")
        loaded = striate.load_result(tmp_path / "part.json")
        assert (loaded.to_dict(), str(loaded)) == (part.to_dict(), str(part))
    assert "Nothing stands out" not in str(found[:0])


def test_segments_as_json_frame_and_plot(found):
    stored = json.loads(found.to_json())["segments"]
    assert all({"text", "sql", "size", "estimate"} <= set(segment) for segment in stored)
    frame = found.segments.to_frame()
    assert list(frame["size"]) == [segment["size"] for segment in stored]
    assert frame["share_of_total"].sum() == pytest.approx(1)
    assert len(found.segments.plot().axes[0].get_yticklabels()) == 5


@pytest.mark.parametrize("width", [80, 120])
def test_the_table_answers_a_manager_at_any_usual_width(found, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = str(found).splitlines()
    assert max(map(len, lines)) <= width
    rate, (low, high), details = found[0].mean, found[0].interval, found[0].estimate.details
    figures = f"{rate:.1%} {low:.1%} to {high:.1%} {details['lift']:.2f}× {details['share_of_total']:.1%}"
    assert figures in " ".join(lines[6].split())
    table = striate.demo_table()
    rest = ~np.any([subgroup.rule.mask(table) for subgroup in found], axis=0)
    assert any(line.split()[:3] == ["everyone", "else", f"{rest.sum():,}"] for line in lines)


def test_classes_and_held_out_rows_have_a_last_line_too():
    table = striate.demo_table(4000)
    found = striate.find(table, "contract", holdout=0.3, alpha=None, top=2)
    assert sum(segment.size for segment in found.segments) == found.rows
    rest = ~np.any([subgroup.rule.mask(table) for subgroup in found], axis=0)
    assert found.parts[-1].size + found.parts[-1].holdout.size == rest.sum()
    assert "everyone else" in str(found) and found.segments.plot().axes


def test_nothing_stands_out_only_among_what_was_searched():
    draw = np.random.default_rng(0)
    found = striate.find({"x": draw.random(500), "y": draw.random(500) < 0.3}, "y", depth=2, min_size=40)
    text = " ".join(str(found).split())
    assert "up to 2 conditions and at least 40 rows" in text and "where it is less common" in text
    assert [(segment.text, segment.size) for segment in found.segments] == [("everyone else", 500)]


def test_a_list_of_the_first_format_can_be_sliced_but_has_no_segments():
    old = striate.load_result(Path(__file__).parents[1] / "saved/format-1/subgroups.json")
    assert len(old[:2].to_frame()) == 2 and old[:2].plot().axes and old[:2].sql("postgres").count("WHEN") == 2
    with pytest.raises(StriateError, match="Run `find` again"):
        _ = old.segments


def test_the_footer_of_one_subgroup_speaks_of_one():
    one, two = (str(striate.find(overlapping(0), "y", top=top)) for top in (1, 2))
    assert "It is significant" in one
    assert "overlap" not in one
    assert "All are significant" in two


def test_a_ranking_by_quality_has_segments_for_its_first_ten():
    found = striate.find(striate.demo_table(3_000), "churned", ranking="quality", prune=False, top=15)
    assert (len(found), len(found.segments)) == (15, 11)
    assert sum(segment.size for segment in found.segments) == 3_000
    assert "Only the first 10" in " ".join(found.segments.notes)
