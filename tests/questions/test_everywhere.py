"""Every question in every place: search, bins, holdout, segments, new rows, files, plots and the command."""

import json
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pytest

import striate
from striate.cli import run

QUESTIONS = {
    "ratio": {"target": "claims", "per": "years"},
    "hazard ratio": {"target": "time", "event": "died"},
    "slope": {"target": "sales", "slope": "price"},
    "bias": {"target": "y", "prediction": "p"},
    "false positive rate": {"target": "y", "prediction": "p", "loss": "false-positive"},
    "AUC": {"target": "y", "prediction": "p", "loss": "auc"},
    "log loss": {"target": "kind", "prediction": ["p_fox", "p_cat", "p_dog"], "loss": "log"},
    "difference": {"target": "y", "prediction": "p", "baseline": "old_p"},
}
each_question = pytest.mark.parametrize("name", QUESTIONS)


@pytest.fixture(scope="module")
def table_for(policies):
    def table(name):
        named = [own for value in QUESTIONS[name].values() for own in np.atleast_1d(value) if own in policies]
        return policies[["channel", "age", *named]]

    return table


@pytest.fixture(scope="module")
def found_for(table_for):
    return cache(lambda name: striate.find(table_for(name), **QUESTIONS[name]))


def figures(estimate):
    return pytest.approx([estimate.value, *estimate.interval], rel=1e-9)


@each_question
def test_the_group_is_found_and_worded(found_for, name):
    found = found_for(name)
    assert (found[0].text, found[0].estimate.name, found.overall.name) == ("channel = web", name, name)
    assert sum(found.target_info.column_kinds.values()) == 2
    assert name in found.to_markdown()
    assert ("actual" in found.to_markdown()) == ("prediction" in QUESTIONS[name])


@each_question
def test_a_saved_result_measures_new_rows_as_check_does(found_for, table_for, name, tmp_path):
    found_for(name).save(tmp_path / "found.json")
    loaded, new = striate.load_result(tmp_path / "found.json"), table_for(name)[:900]
    assert loaded == found_for(name)
    checked, [own] = (
        striate.apply(loaded, new).check,
        striate.check(new, ["channel = web"], **QUESTIONS[name]),
    )
    assert [checked[0].estimate.value, *checked[0].estimate.interval] == figures(own.estimate)
    assert checked.verdicts[0] == "holds"


@each_question
def test_segments_and_bins_have_the_figures_of_their_rows(found_for, table_for, name):
    table, rest = table_for(name), found_for(name).segments[-1]
    [first, *_] = striate.discretize(table, **QUESTIONS[name])["age"].bins
    for part in (rest, first):
        [own] = striate.check(table, [part.sql], **QUESTIONS[name])
        assert part.size == duckdb.from_df(table).filter(part.sql).shape[0]
        assert [part.estimate.value, *part.estimate.interval] == figures(own.estimate)


@each_question
def test_a_holdout_under_weights_and_units_is_drawn(table_for, policies, name):
    table = table_for(name).assign(w=policies.w, home=np.arange(len(policies)) // 2)
    found = striate.find(table, **QUESTIONS[name], holdout=0.3, weights="w", unit="home", top=1)
    assert (found[0].text, found.unit) == ("channel = web", "home")
    assert found[0].size + found[0].holdout.size == (table.channel == "web").sum()
    assert (found[0].holdout.estimate.value > found.holdout.estimate.value) == (found[0].quality > 0)
    assert len(found.plot().axes) == 1 + bool(found.overall.curve)


@pytest.mark.parametrize("name", ["ratio", "hazard ratio", "slope", "AUC"])
def test_counts_give_the_result_of_the_expanded_table(table_for, name):
    table = table_for(name)[:900].assign(n=np.arange(900) % 3)
    options = QUESTIONS[name] | {"unit": False, "top": 1}
    [counted] = striate.find(table, counts="n", **options)
    assert [counted] == list(
        striate.find(table.loc[table.index.repeat(table.n)].drop(columns="n"), **options)
    )


@pytest.mark.parametrize(
    "options", [{"binning": "flexi"}, {"search": "exact"}, {"ranking": "quality", "direction": "higher"}]
)
def test_other_searches_take_a_question(table_for, options):
    assert striate.find(table_for("ratio"), **QUESTIONS["ratio"], **options, top=1)[0].text == "channel = web"


def test_the_command_takes_several_probabilities(table_for, found_for, tmp_path, capsys):
    table_for("log loss").to_parquet(path := tmp_path / "scored.parquet")
    flags = ["--target", "kind", "--prediction", "p_fox,p_cat,p_dog", "--loss", "log", "--format", "json"]
    assert run(["find", str(path), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["overall"]["value"] == found_for("log loss").overall.value


def test_a_loss_saved_in_format_1_opens_and_measures_new_rows(policies):
    found = striate.load_result(Path(__file__).with_name("loss-format-1.json"))
    assert "channel = web" in found.to_markdown()
    expected = -np.log(np.where(policies.y, policies.p, 1 - policies.p)).mean()
    again = striate.Subgroups.from_dict(found.to_dict())
    assert striate.apply(again, policies).check.overall.value == pytest.approx(expected)
