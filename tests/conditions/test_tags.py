"""Tags, in lists and in text."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from rules.test_agreement import check_all_forms

import striate
from benchmarks.conditions import CASES, planted
from striate.data.tags import Splitting, Tag
from striate.rules.conditions import HasTag

# Some are part of another, or are patterns in SQL.
ODD_TAGS = ["trial", "trial2", "Trial", "a%", "a_", "ab", "a.", "x\\", "名", "new york", "1"]
WRITERS = {
    "list": (None, list),
    "semicolons": (Splitting(";"), ";".join),
    "commas and spaces": (Splitting(","), ", ".join),
    "bars": (Splitting("|"), " | ".join),
    "as Python prints it": (Splitting(",", True), lambda tags: "['" + "', '".join(tags) + "']"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_all_forms_match_whole_tags(form):
    splitting, write = WRITERS[form]
    cells = [[], *([tag] for tag in ODD_TAGS), *(ODD_TAGS[start::3] for start in range(3))]
    values = [*map(write, cells), None]
    for index, tag in enumerate(ODD_TAGS):
        negated = bool(index % 2)
        expected = [*((tag in cell) != negated for cell in cells), False]
        rule = striate.Rule((HasTag("x", Tag(tag, splitting), negated),))
        check_all_forms(rule, pa.table({"x": values}), values, expected, sqlite=bool(splitting), imitated=[])


def test_a_batch_whose_lists_are_all_empty():
    rule = striate.Rule.from_conditions([{"column": "x", "not_contains": "a"}])
    assert rule.mask(pd.DataFrame({"x": [[], None]})).tolist() == [True, False]


def test_lists_of_whole_numbers():
    values = [[1, 2], [12], [], None]
    rule = striate.Rule.from_conditions([{"column": "x", "not_contains": 2}])
    check_all_forms(rule, pa.table({"x": values}), values, [False, True, True, False], imitated=[])


@pytest.mark.parametrize("convert", [lambda table: table, pa.Table.to_pandas, pl.from_arrow])
@pytest.mark.parametrize("name", ["a tag in lists", "a tag in text"])
def test_a_planted_tag_is_the_only_finding(name, convert):
    table, inside = planted(CASES[name], seed=1)
    [found] = striate.find(convert(table), "y")
    assert found.text == "tags contains trial"
    assert (found.rule.mask(convert(table)) == inside).all()


@pytest.mark.parametrize("write", [";".join, ", ".join, "|".join, json.dumps, str])
def test_tags_in_a_file(write, tmp_path):
    table, inside = planted(CASES["a tag in lists"], seed=2)
    texts = list(map(write, table["tags"].to_pylist()))
    pyarrow.csv.write_csv(pa.table({"tags": texts, "y": table["y"]}), path := tmp_path / "users.csv")
    found = striate.find(path, "y")
    assert (found[0].text, found[0].size) == ("tags contains trial", inside.sum())
    assert any("tags" in note and "make it nominal" in note for note in found.notes)


def test_an_empty_list_lacks_every_tag():
    table, inside = planted(CASES["a tag in lists"], seed=3)
    found = striate.find(table, "y", direction="lower")[0]
    assert (found.text, found.size) == ("tags does not contain trial", (~inside).sum())


def test_lists_may_be_the_only_column():
    table, _ = planted(CASES["a tag in lists"], seed=0)
    found = striate.find(table.select(["tags", "y"]), "y")
    assert (found[0].text, list(found.notes)) == ("tags contains trial", [])


def test_lists_of_one_length():
    random = np.random.default_rng(0)
    pairs = random.choice(list("abcdef"), (2_000, 2))
    y = random.random(len(pairs)) < np.where((pairs == "c").any(axis=1), 0.6, 0.1)
    assert striate.find(pl.DataFrame({"tags": pairs, "y": y}), "y")[0].text == "tags contains c"


def test_two_tags_make_one_rule():
    table, _ = planted(CASES["a tag in lists"], seed=0)
    inside = np.array(["vip" in tags and "eu" not in tags for tags in table["tags"].to_pylist()])
    y = np.random.default_rng(0).random(len(inside)) < np.where(inside, 0.7, 0.1)
    found = striate.find(pa.table({"tags": table["tags"], "y": y}), "y")[0]
    assert set(found.text.split(" and ")) == {"tags contains vip", "tags does not contain eu"}


@pytest.mark.parametrize(
    "labels",
    [
        ["Paris, France", "Lyon, France", "Paris, Texas", "Austin, Texas", "Rome, Italy"],
        ["Smith, John", "Smith, Anna", "Jones, John", "Jones, Mary", "Lee, Anna"],
        ["Yes, often", "Yes, rarely", "No, never", "No", "Yes"],
    ],
)
def test_labels_with_commas_stay_whole_unless_declared(labels):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.choice(labels, 2_000)})
    part = labels[0].split(",")[0]
    frame["y"] = random.random(len(frame)) < np.where(frame.x.str.startswith(part), 0.6, 0.1)
    assert "contain" not in striate.find(frame, "y")[0].text
    assert striate.find(frame, "y", types={"x": "tags"})[0].text == f"x contains {part}"


def test_tags_that_are_declared_nominal_stay_whole():
    table, _ = planted(CASES["a tag in text"], seed=0)
    assert not any("contain" in found.text for found in striate.find(table, "y", types={"tags": "nominal"}))


def test_numbers_have_no_tags():
    with pytest.raises(striate.StriateError, match="has no tags"):
        striate.find({"x": [1, 2, 3], "y": [0, 1, 0]}, "y", types={"x": "tags"})
