"""`striate.check`, against masks, SQL and SciPy's tests."""

import json
from datetime import UTC, datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

import striate
from striate import Rule, StriateError
from striate.cli import run

ROWS = 1200
DEPARTMENTS = [
    "Research",
    "Research and Development",
    "Sales, EU",
    " x",
    'a "b"',
    "OR",
    "x or y",
    "2 < 3",
    "a\nb",
]


def made():
    draw = np.random.default_rng(0)
    age = draw.integers(18, 70, ROWS)
    moments = [datetime(2024, 1, 1) + timedelta(minutes=int(own)) for own in draw.integers(0, 600_000, ROWS)]
    tags = [[str(tag) for tag in draw.permutation(["vip", "free trial", "eu"])[:n]] for n in age % 3 + 1]
    return pa.table(
        {
            "age": age,
            "net pay": pa.array(draw.normal(0, 1, ROWS), mask=draw.random(ROWS) < 0.1),
            "small": draw.integers(0, 5, ROWS).astype(np.float32) / 10,
            "dept": draw.choice(DEPARTMENTS, ROWS),
            "this and that": draw.random(ROWS) < 0.5,
            "grade": draw.choice(["low", "mid", "high"], ROWS),
            "at": moments,
            "zoned": pa.array(moments, pa.timestamp("us", "Asia/Tokyo")),
            "day": [own.date() for own in moments],
            "clock": [own.time() for own in moments],
            "wait": [own - datetime(2024, 1, 3) for own in moments],
            "tags": tags,
            "answers": [";".join(own) for own in tags],
            "y": draw.random(ROWS) < 0.2 + 0.1 * (age < 30),
            "amount": draw.normal(10 + 0.3 * (age < 30), 1),
        }
    )


TABLE, TYPES = made(), {"grade": ["low", "mid", "high"]}
CONDITIONS = [
    {"column": "age", "at_least": 30, "at_most": 45},
    {"column": "age", "in": [20, 21, 40]},
    {"column": "net pay", "at_least": -1e-05, "below": 1.5},
    {"column": "net pay", "missing": True},
    {"column": "small", "below": 0.25, "storage": "float32"},
    *({"column": "dept", "in": [name]} for name in DEPARTMENTS),
    {"column": "dept", "not_in": DEPARTMENTS[1:6]},
    {"column": "dept", "not_in": ["Research"]},
    {"column": "this and that", "in": [False]},
    {"column": "grade", "in": ["mid", "high"], "ends": ["mid", None]},
    {"column": "grade", "in": ["low", "mid"], "ends": [None, "mid"]},
    {"column": "at", "at_least": {"datetime": "2024-03-01T08:30:00"}},
    {"column": "zoned", "below": {"datetime": datetime(2024, 6, 1, tzinfo=UTC).isoformat()}},
    {"column": "day", "at_least": {"date": "2024-02-01"}, "below": {"date": "2024-09-01"}},
    {"column": "clock", "below": {"time": "12:30:00"}},
    {"column": "wait", "at_least": {"microseconds": -3_600_000_000}, "below": {"microseconds": 10**13}},
    {"column": "at", "weekday": [6, 7]},
    {"column": "at", "month": [11, 2]},
    {"column": "day", "day": [5, 5], "storage": "date"},
    {"column": "zoned", "hour": [22, 4], "zone": "Asia/Tokyo"},
    {"column": "tags", "contains": "free trial"},
    {"column": "tags", "missing": False, "storage": "list"},
    {"column": "answers", "not_contains": "vip", "separator": ";"},
]


def test_printed_rules_can_be_pasted_back():
    draw = np.random.default_rng(1)
    picks = [[own] for own in CONDITIONS] + [draw.choice(CONDITIONS, 3, replace=False) for _ in range(25)]
    rules = [Rule.from_conditions(pick) for pick in picks]
    checked = striate.check(TABLE, [rule.text for rule in rules], "y", types=TYPES)
    for rule, own in zip(rules, checked, strict=True):
        assert own.text == rule.text
        assert (own.rule.mask(TABLE) == rule.mask(TABLE)).all() and own.size == rule.mask(TABLE).sum()


@pytest.mark.parametrize(
    ("text", "sql", "conditions"),
    [
        ("age < 30 AND grade = 'low'", None, 2),
        ("age < 30 and grade = 'low' or age > 60", None, 0),
        ("age > 60 or age < 30 and grade = 'low'", None, 0),
        ("age between 20 and 30 and (grade = 'low' or dept = 'x or y')", None, 2),
        ("dept = 'Research and Development'", None, 0),
        ("grade = low and net pay > 0", "grade = 'low' and \"net pay\" > 0", 2),
        ("small = 0.1", None, 0),
        ("day < '2024-05-01' and age < amount * 3", None, 2),
    ],
)
def test_sql_means_what_it_does_in_a_database(text, sql, conditions):
    [own], rows = striate.check(TABLE, text, target="y"), duckdb.from_arrow(TABLE)
    assert own.size == len(rows.filter(sql or text)) == len(rows.filter(own.sql)) > 0
    assert len(own.contributions) == conditions


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("grade = lwo", "Did you mean 'low'"),
        ("age < 30 and grde = low", "no column 'grde'. Did you mean 'grade'"),
        ("dept in {a, b, c and 147 more}", "printed short"),
        ("answers contains vipp", "Did you mean 'vip'"),
        ("weekday(at) in {Mon, Fri}", "two neighbours"),
        ("age", "true or false"),
        (" ", "empty"),
        ([], "from 1 to"),
        ([3], "not this int"),
    ],
)
def test_a_mistake_is_named(rules, message):
    with pytest.raises(StriateError, match=message):
        striate.check(TABLE, rules, "y")


def test_figures_and_tests_are_the_textbook_ones():
    young, low = TABLE["age"].to_numpy() < 30, np.array(TABLE["grade"].to_pylist()) == "low"
    y, amount, both = TABLE["y"].to_numpy(), TABLE["amount"].to_numpy(), young & low

    def fisher(first, second):
        counts = [[y[own].sum(), (~y[own]).sum()] for own in (first, second)]
        return min(
            1, *(2 * stats.fisher_exact(counts, alternative=way).pvalue for way in ("less", "greater"))
        )

    first, second = striate.check(TABLE, ["age < 30 and grade = low", "age < 30"], "y", unit=False)
    assert first.estimate.interval == pytest.approx(
        stats.binomtest(y[both].sum(), both.sum()).proportion_ci(method="wilson")
    )
    assert (first.p_value, second.p_value) == pytest.approx((fisher(both, ~both), fisher(young, ~young)))
    assert min(first.p_adjusted, second.p_adjusted) == pytest.approx(2 * min(first.p_value, second.p_value))
    for own, others in zip(first.contributions, (low, young), strict=True):
        assert (own.without.mean, own.excluded.mean) == pytest.approx(
            (y[others].mean(), y[others & ~both].mean())
        )
        assert own.p_value == pytest.approx(fisher(both, others & ~both))

    [own] = striate.check(TABLE, "age < 30", "amount", unit=False)
    tests = [stats.ttest_ind(amount[young], amount[~young], equal_var=same).pvalue for same in (False, True)]
    assert np.log(own.p_value) == pytest.approx(np.log(max(tests)), rel=0.03)


def test_counts_are_the_expanded_table():
    cases = {"group": ["a", "a", "b", "b"], "y": [1, 0, 1, 0], "n": [30, 70, 20, 180]}
    expanded = {name: np.repeat(cases[name], cases["n"]) for name in ("group", "y")}
    [counted], [plain] = (
        striate.check(cases, "group = a", "y", counts="n"),
        striate.check(expanded, "group = a", "y"),
    )
    assert counted == plain and counted.p_value < 0.001


def noise(kind, draw):
    """A table in which `x < 0.1` makes no difference, and the options that say how it was sampled."""
    x = draw.random(600)
    match kind:
        case "units":
            each = np.repeat(np.arange(100), 6)
            return {"id": each, "x": x[each], "y": (draw.random(100) < 0.4)[each]}, {"unit": "id"}
        case "weights":
            return {"x": x, "w": draw.lognormal(0, 1, 600), "y": draw.normal(size=600)}, {"weights": "w"}
        case "exposure":
            return {"x": x, "t": x + 0.05, "y": draw.poisson(x + 0.05)}, {"per": "t"}
        case "classes":
            return {"x": x, "y": draw.choice(list("abcd"), 600, p=[0.5, 0.3, 0.18, 0.02])}, {}
    return {"x": x, "y": draw.lognormal(0, 2, 600)}, {}


@pytest.mark.parametrize("kind", ["units", "weights", "exposure", "classes", "long tail"])
def test_noise_is_seldom_significant(kind):
    tables = [noise(kind, np.random.default_rng(seed)) for seed in range(30)]
    p_values = [striate.check(table, "x < 0.1", "y", **options)[0].p_value for table, options in tables]
    assert sum(p < 0.05 for p in p_values) <= 4 and np.median(p_values) < 0.9


def test_a_small_exposure_without_events_is_no_finding():
    """Two events are expected of these 40 rows, so none is no surprise, though they show no spread."""
    exposure, draw = np.where(np.arange(1000) < 40, 0.05, 1), np.random.default_rng(0)
    table = {"t": exposure, "short": exposure < 1, "y": draw.poisson(exposure) * (exposure == 1)}
    assert striate.check(table, "short = true", "y", per="t", unit=False)[0].p_value > 0.1


def test_rules_that_select_nothing_or_everything_are_not_tested():
    checked = striate.check(TABLE, ["age > 200 and age < 30", "all rows"], "amount")
    assert [(own.size, own.p_value) for own in checked] == [(0, None), (ROWS, None)]
    assert "Rule 1 selects no row" in str(checked) and checked.plot().axes


def test_the_command_takes_rules_and_saved_lists(tmp_path, capsys):
    data, saved, output = (str(tmp_path / name) for name in ("rows.parquet", "found.json", "check.json"))
    pq.write_table(table := striate.demo_table(3000), data)
    (found := striate.find(table, "churned")).save(saved)
    rules = ["region in {North, South}", "age < 30 or bill > 90"]
    assert run(["check", data, *rules, saved, "--target", "churned", "--output", output]) == 0
    expected = striate.check(table, [*rules, found], "churned")
    assert striate.load_result(output).subgroups == expected.subgroups
    assert [own.size for own in expected][2:] == [own.size for own in found]
    assert run(["check", data, "--target", "churned", "--rules", *rules, "--format", "json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["subgroups"]) == 2
