"""What the three verbs share: saving, showing, the command line, and independence of how rows are split."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import striate
from striate import cli
from striate.data import source
from striate.demos import patients_table

CALLS = {
    "stripes": {"focus": "glucose", "statistic": "g"},
    "associations": {"measure": "mutual-information"},
    "select": {"k": 6, "pin": "clinic"},
}
each_verb = pytest.mark.parametrize("verb", CALLS)


def run(verb, data, **options):
    return getattr(striate, verb)(data, **CALLS[verb], **options)


@each_verb
def test_a_result_is_the_same_after_saving(verb, tmp_path):
    found = run(verb, patients_table(1000).to_pandas().assign(flat=1))
    found.save(tmp_path / "result.json")
    loaded = striate.load_result(tmp_path / "result.json")
    assert (loaded.to_dict(), str(loaded)) == (found.to_dict(), str(found))
    assert len({len(loaded.to_frame(library)) for library in ("pandas", "polars", "pyarrow")}) == 1


def test_stripes_of_a_rule_keep_their_rules_after_saving(tmp_path):
    rule = striate.Rule.from_conditions([{"column": "weight", "at_least": 80}])
    found = striate.stripes(patients_table(500), rule)
    found.save(tmp_path / "result.json")
    loaded = striate.load_result(tmp_path / "result.json")
    assert [(one.rule, one.text) for one in loaded.buckets] == [(rule, rule.text), (None, "all other rows")]
    assert loaded.to_dict() == found.to_dict()


@each_verb
@pytest.mark.parametrize("weights", [None, "w"])
def test_threads_and_parts_change_nothing(verb, weights, random, monkeypatch):
    frame = patients_table(20_000).to_pandas().assign(w=random.uniform(0.1, 1, 20_000))
    whole = run(verb, frame, weights=weights, threads=1).to_dict()
    monkeypatch.setattr(source, "PART_ROWS", 3_001)
    assert run(verb, frame, weights=weights, threads=3).to_dict() == whole


@each_verb
def test_equal_weights_change_nothing(verb):
    frame = patients_table(500).to_pandas()
    assert run(verb, frame.assign(w=0.01), weights="w").to_dict() == run(verb, frame).to_dict()


@pytest.mark.parametrize("verb", CALLS)
def test_names_and_values_stay_text(verb):
    name = '<b>[red]"$x^$\x1b[2J'
    frame = pd.DataFrame({name: ["<i>O'Neil", "$\\y$"] * 20, 7: [1, 2] * 20})
    found = getattr(striate, verb)(frame)
    assert "[red]" in str(found)
    assert "\x1b" not in str(found)
    assert "<i>" not in found._repr_html_()
    assert "&lt;b&gt;" in found._repr_html_()
    found.plot().savefig(picture := io.BytesIO())
    assert picture.getvalue().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("verb", "said"),
    [("stripes", "no other column"), ("associations", "no pair"), ("select", "Selected 1 of 1 column")],
)
def test_one_column_is_said_plainly(verb, said):
    found = getattr(striate, verb)({"x": [0, 1] * 10})
    assert said in str(found)
    assert found.plot().axes


@pytest.mark.parametrize("width", [50, 80, 200])
def test_the_heat_map_fits_the_terminal(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = str(striate.stripes(patients_table(), "glucose")).splitlines()
    assert max(map(len, lines)) <= width
    assert sorted(line.split()[0] for line in lines if "█" in line and "Effect" not in line) == [
        "cholesterol",
        "cortisol",
        "ferritin",
    ]


@each_verb
def test_the_command_prints_the_result_s_dictionary(verb, tmp_path, capsys):
    file, edits = tmp_path / "patients.parquet", tmp_path / "edits.json"
    pq.write_table(patients_table(500), file)
    edits.write_text(json.dumps([{"column": "weight", "op": "set", "cuts": [70, 80]}]))
    flags = [f"--{name}={value}" for name, value in CALLS[verb].items()]
    assert not cli.run([verb, str(file), *flags, "--edits", str(edits), "--format", "json"])
    assert json.loads(capsys.readouterr().out) == run(verb, file, edits=edits).to_dict()


def test_the_most_marked_stripe_is_the_strongest_not_the_widest(random):
    plan = random.choice(["none", "slow", "fast"], 5000, p=[0.2, 0.35, 0.45])
    data = {f"extra{index}": np.where(plan == "none", 2, random.integers(0, 2, 5000)) for index in range(5)}
    data |= {
        "plan": plan,
        "happy": random.random(5000) < np.select([plan == "fast", plan == "slow"], [0.8, 0.1], 0.5),
    }
    assert "Most marked: plan = none" in str(striate.stripes(data, "plan"))


@pytest.mark.parametrize("statistic", ["chi2", "g"])
def test_of_two_stripes_neither_is_the_most_marked(random, statistic):
    flag = random.random(2000) < 0.2
    view = striate.stripes({"flag": flag, "x": random.normal(2 * flag)}, "flag", statistic=statistic)
    first, second = view["x"].effect
    assert first == pytest.approx(second) and first > 0.3
    assert "rate of flag = true" in str(view) and "Most marked" not in str(view)
