"""Small inputs that other tools get wrong, each for every verb that it concerns."""

import json
from datetime import date, timedelta
from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import striate
from striate import StriateError
from striate.binning.methods import METHODS
from striate.sklearn import FlexiDiscretizer, StripeSelector, SubgroupFeatures

VERBS = {
    "find": lambda data, **options: striate.find(data, "y", **{"alpha": None} | options),
    "discretize": lambda data, **options: striate.discretize(data, "y", **options),
    "stripes": lambda data, **options: striate.stripes(data, "y", **options),
    "associations": striate.associations,
    "select": lambda data, **options: striate.select(data, "y", **options),
    "select without a target": striate.select,
}
SUPERVISED = ["flexi", "flexi-total", "best-interval", "mdl", "roc"]
UPPER_HALF = np.arange(20) >= 10

find, discretize = VERBS["find"], VERBS["discretize"]
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


def texts(findings):
    return [finding.text for finding in findings]


def sizes(findings):
    return [finding.size for finding in findings]


def notes(result):
    return " ".join(result.notes)


def entries_with_sql(stored):
    if isinstance(stored, dict) and {"sql", "size"} <= stored.keys():
        yield stored
    elif isinstance(stored, dict | list):
        for value in stored.values() if isinstance(stored, dict) else stored:
            yield from entries_with_sql(value)


def check_counts(result, data):
    """After a trip through JSON, every rule's SQL and mask select as many rows as the result says."""
    entries = list(entries_with_sql(json.loads(result.to_json())))
    assert entries
    with duckdb.cursor() as cursor:
        cursor.register("data", data)
        for entry in entries:
            holds = [bool(row[0]) for row in cursor.execute(f"SELECT {entry['sql']} FROM data").fetchall()]
            assert sum(holds) == entry["size"], entry
            if "conditions" in entry:  # A segment is no single rule.
                assert striate.Rule.from_dict(entry).mask(data).tolist() == holds


def check_all_counts(data):
    for result in (find(data), discretize(data), striate.stripes(data, "x"), striate.stripes(data, "y")):
        check_counts(result, data)


def association(result, first, second):
    stored = result.to_dict()
    return stored["matrix"][stored["columns"].index(first)][stored["columns"].index(second)]


def planted(rows=2000, seed=0):
    """y is likelier where x >= 70."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 100, rows)
    return pd.DataFrame(
        {
            "x": x,
            "noise": random.normal(size=rows),
            "colour": random.choice(["red", "green", "blue"], rows),
            "y": random.random(rows) < np.where(x >= 70, 0.9, 0.05),
        }
    )


# Cut points


@pytest.mark.parametrize(
    ("start", "step"), [(0.0101, 1e-4), (1e-12, 1e-15), (1e9, 1e-3), (-5e-7, 1e-9), (1e18, 256)]
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_printed_thresholds_select_the_counted_rows(start, step, dtype):
    step = max(step, 2 * abs(float(np.spacing(np.dtype(dtype).type(start)))))
    data = pd.DataFrame({"x": (start + step * np.arange(20)).astype(dtype), "y": UPPER_HALF})
    best, bins, buckets = find(data)[0], discretize(data)["x"].bins, striate.stripes(data, "x").buckets
    assert sizes([best, *bins]) == [10, 10, 10]
    for shown in (best, *bins, *buckets):
        assert (
            sum(eval(shown.text.replace(" = ", " == "), {"x": x}) for x in data["x"].tolist()) == shown.size
        )
    check_all_counts(data)


@pytest.mark.parametrize("x", [[5] * 17 + [6, 7, 8], [2, 3, 4] + [5] * 17, [3, 4] + [5] * 16 + [6, 7]])
def test_a_frequent_value_is_separated_from_the_rest(x):
    data = pd.DataFrame({"x": x, "y": np.array(x) != 5})
    bins = discretize(data, binning="equal-frequency", bins=4)["x"].bins
    assert any(bin.rule.mask(data).tolist() == (data["x"] == 5).tolist() for bin in bins)
    assert sum(sizes(bins)) == 20
    assert 0 not in sizes(bins)
    assert find(data, binning="equal-frequency", bins=4, positive=False)[0].size == x.count(5)


@pytest.mark.parametrize("rates", list(permutations([0.1, 0.5, 0.9])))
@pytest.mark.parametrize("binning", ["flexi", "equal-frequency", "equal-width"])
def test_three_values_give_three_bins(rates, binning):
    data = pd.DataFrame(
        {"x": np.repeat([0, 1, 2], 10), "y": np.tile(np.arange(10) / 10, 3) < np.repeat(rates, 10)}
    )
    for bins in (3, 7):
        assert [bin.mean for bin in discretize(data, binning=binning, bins=bins)["x"].bins] == pytest.approx(
            rates
        )
    assert (
        FlexiDiscretizer(3, binning=binning).fit_transform(data[["x"]], data["y"]).sum(axis=0).tolist()
        == [10] * 3
    )


@pytest.mark.parametrize(
    "x", [[500, 500, 501, 502], [0.1, 0.1, 0.2, 0.3], [-np.inf, 0, 1, np.inf], [np.finfo(float).min, 0, 1, 2]]
)
@pytest.mark.parametrize("binning", METHODS)
def test_every_row_is_in_exactly_one_bin(x, binning):
    data = pd.DataFrame({"x": x, "other": [1, 2, 3, 4], "y": [0, 0, 1, 1]})
    binned = discretize(data, binning=binning)
    beyond = pd.DataFrame({"x": [*x, -1e9, 500.5, 1e9]})
    assert sum(bin.rule.mask(beyond) for bin in binned["x"].bins).tolist() == [1] * 7
    assert sum(bucket.rule.mask(data) for bucket in striate.stripes(data, "x").buckets).tolist() == [1] * 4
    check_counts(binned, data)


@pytest.mark.parametrize("binning", SUPERVISED)
@pytest.mark.parametrize("y", [UPPER_HALF, UPPER_HALF.astype(int), np.where(UPPER_HALF, "yes", "no")])
def test_a_step_is_cut_at_the_step(binning, y):
    data = {"x": np.arange(20), "y": y}
    bins = discretize(data, binning=binning)["x"].bins
    assert [(bin.text, bin.mean) for bin in bins] == [("x < 10", 0), ("x >= 10", 1)]
    assert texts(find(data, binning=binning))[0] == "x >= 10"


@pytest.mark.parametrize("measure", [None, "contrast", "kl", "hellinger"])
@pytest.mark.parametrize("missing_rate", [0, 0.9])
def test_informative_missing_values_do_not_hide_a_step(measure, missing_rate):
    random = np.random.default_rng(0)
    x = np.where(random.random(5000) < 0.3, np.nan, random.integers(0, 100, 5000))
    data = {"x": x, "y": random.random(5000) < np.select([np.isnan(x), x >= 60], [missing_rate, 0.5], 0.1)}
    below, above, missing = discretize(data, measure=measure, positive=True)["x"].bins
    assert (above.rule.conditions[0].low, below.mean, missing.text) == (
        pytest.approx(60, abs=2),
        pytest.approx(0.1, abs=0.03),
        "x is missing",
    )


@pytest.mark.parametrize("search", ["beam", "exact"])
@pytest.mark.parametrize("depth", [1, 3])
def test_conditions_on_one_column_are_one_interval_and_one_step(search, depth):
    x = np.arange(100)
    best = find({"x": x, "y": (x >= 30) & (x < 50)}, depth=depth, search=search)[0]
    assert (best.text, len(best.rule)) == ("30 <= x <= 49", 1)


@pytest.mark.parametrize("binning", ["best-interval", "flexi", "equal-frequency"])
def test_no_rule_names_a_column_twice(binning):
    for subgroup in find(planted(), binning=binning, ranking="quality", prune=False, top=100):
        assert len(subgroup.rule) == len(subgroup.rule.columns) <= 3


@pytest.mark.parametrize(
    "days",
    [
        [date(2024, 2, 20) + timedelta(day) for day in range(20)],
        pd.date_range("2024-02-20", periods=20),
        np.datetime64("2024-02-20") + np.arange(20),
    ],
)
def test_dates_are_cut_and_printed_as_dates(days, tmp_path):
    data = pd.DataFrame({"x": days, "y": UPPER_HALF})
    data.to_csv(tmp_path / "days.csv", index=False)
    for source in (data, tmp_path / "days.csv"):
        assert texts(find(source)) == ["x >= 2024-03-01"]
        assert texts(discretize(source)["x"].bins) == ["x < 2024-03-01", "x >= 2024-03-01"]
        assert all("2024-0" in bucket.text for bucket in striate.stripes(source, "x").buckets)
    check_all_counts(data)


# Missing values


@pytest.mark.parametrize(
    "verb", [find, discretize, VERBS["select"], lambda data: striate.stripes(data, "x", target="y")]
)
@pytest.mark.parametrize("kind", ["text", "number", "nullable"])
def test_rows_without_a_target_are_left_out_with_a_note(verb, kind):
    data = planted(300)
    y = {"text": data["y"].map({True: "yes", False: "no"}), "number": data["y"] + data["noise"]}
    data["y"] = y.get(kind, data["y"].astype("boolean"))
    data.loc[[0, 7, 299], "y"] = None
    result = verb(data)
    assert result.rows == 297
    assert "Left out 3 rows" in notes(result)


@pytest.mark.parametrize(
    "present",
    [np.arange(10.0), np.ones(10), list("ababababab"), [True] * 10, pd.date_range("2024", periods=10)],
)
def test_missing_is_found(present):
    data = pd.DataFrame({"x": pd.Series(present).reindex(range(20)), "y": UPPER_HALF})
    assert texts(find(data))[0] == "x is missing"
    assert "x is missing" in texts(striate.stripes(data, "x").buckets)
    assert striate.select(data, "y").selected == ["x"]
    assert SubgroupFeatures(1).fit(data[["x"]], data["y"]).get_feature_names_out().tolist() == [
        "x is missing"
    ]
    check_counts(find(data), data)


@pytest.mark.parametrize("library", [pa.table, pl.DataFrame])
def test_nan_and_null_are_both_missing(library):
    values = np.tile([1.0, 2.0, 3.0], 6).tolist()
    columns = {"x": [*values, np.nan, None], "nans": [np.nan] * 2 + values, "nulls": [None] * 2 + values}
    data = library(columns | {"y": [x == 3 for x in columns["x"]]})
    for column in discretize(data):
        assert (column.bins[-1].text, column.bins[-1].size) == (f"{column.name} is missing", 2)
    assert find(data)[0].size == 6
    check_all_counts(data)


def test_missing_and_unseen_values_in_new_rows():
    old = {"x": np.arange(20.0), "kind": np.where(UPPER_HALF, np.tile(list("bcde"), 5), "a"), "y": UPPER_HALF}
    new = pa.table({"x": [None, np.nan, 15], "kind": [None, "new", "a"]})
    for column, positive, text, expected in [
        ("x", True, "x >= 10", [False, False, True]),
        ("x", False, "x <= 9", [False, False, False]),
        ("kind", True, "kind != a", [False, True, False]),
        ("kind", False, "kind = a", [False, False, True]),
    ]:
        subgroup = find(old, columns=column, positive=positive)[0]
        assert (subgroup.text, subgroup.rule.mask(new).tolist()) == (text, expected)
        assert [bool(row[0]) for row in duckdb.from_arrow(new).select(subgroup.sql).fetchall()] == expected
    binning, labels = discretize(old), ["x is missing", "x is missing", "x >= 10"]
    assert binning.transform(new)["x"].to_pylist() == labels
    assert striate.apply(binning, new).to_frame()["x_bin"].to_pylist() == labels


def test_columns_that_are_never_filled_together():
    data = planted(400)
    data["early"], data["late"] = data["x"].where(data.index < 200), data["x"].where(data.index >= 200)
    result = striate.associations(data)
    matrix = result.to_dict()["matrix"]
    assert association(result, "early", "late") is None
    assert sum(entry is None for row in matrix for entry in row) == 2
    assert association(result, "early", "x") > 0.7
    assert "1 pair" in notes(result)
    for verb in VERBS.values():
        assert verb(data).rows == 400


# Weights


@every_verb
@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize("scale", [0.01, 1e6])
def test_the_scale_of_weights_changes_nothing(verb, varied, scale):
    data = planted(600)
    weights = 1 + data.index % 2 if varied else 1
    usual, scaled = (verb(data.assign(w=weights * factor), weights="w") for factor in (1, scale))
    # Only whole numbers get a note that they may be counts.
    assert scaled.to_dict() | {"notes": []} == usual.to_dict() | {"notes": []}
    if not varied:
        assert scaled.to_frame().equals(verb(data).to_frame())


@every_verb
@pytest.mark.parametrize("weight", [-1, np.inf])
def test_negative_weights_are_refused(verb, weight):
    with pytest.raises(StriateError, match="finite and not negative"):
        verb(planted(20).assign(w=[weight] + [1] * 19), weights="w")


# Types and names


def test_pandas_types_are_read_as_what_they_are():
    grades = np.tile(["low", "mid", "high", None], 10)
    data = pd.DataFrame(
        {
            "string": pd.array(grades, "string"),
            "category": pd.Categorical(grades),
            "x": pd.Categorical(grades, ["low", "mid", "high"], ordered=True),
            "nullable": pd.array(np.tile([1, 2, 3, None], 10), "Int64"),
            "object": pd.Series(grades, dtype=object),
            "y": np.tile([False, True, True, False], 10),
        }
    )
    columns = striate.read_table(data, drop_columns="y").columns
    assert [column.kind for column in columns] == ["nominal", "nominal", "ordinal", "numeric", "nominal"]
    assert all(column.bins == 3 and column.has_missing for column in columns)
    assert texts(find(data, columns="x"))[0] == "x >= mid"
    assert [column.name for column in discretize(data)] == ["x", "nullable"]
    assert texts(striate.stripes(data, "x").buckets) == ["x = low", "x = mid", "x = high", "x is missing"]
    assert association(striate.associations(data), "string", "nullable") == pytest.approx(1)
    check_all_counts(data)


@pytest.mark.parametrize(
    "name", ["first name", 'a "b"', "it's", "size [cm]", "[/red]", "<b>", "$x$", "{0}", "100%", 0, 2024]
)
def test_odd_names_and_values(name, tmp_path):
    data = pd.DataFrame(
        {name: np.where(UPPER_HALF, "O'Neil", 'a"; --'), "x": np.arange(20) % 4, "y": UPPER_HALF}
    )
    assert texts(find(data))[0] == f"{name} = O'Neil"
    assert striate.select(data, "y", k=1).selected == [str(name)]
    assert striate.select(data, "y", k=1).transform(data).columns.tolist() == [name]
    assert striate.find(data, name, positive="O'Neil", alpha=None)[0].text == "y = true"
    check_all_counts(data)
    for verb in (find, VERBS["stripes"], VERBS["associations"], VERBS["select"]):
        verb(data).save(tmp_path / "saved.json")
        assert str(name) in repr(striate.load_result(tmp_path / "saved.json"))
    numbers = data.assign(x=data.pop(name)).assign(swap=np.arange(20)).rename(columns={"swap": name})
    assert texts(discretize(numbers)[name].bins) == [f"{name} < 10", f"{name} >= 10"]


@every_verb
@pytest.mark.parametrize("option", ["columns", "drop_columns", "weights", "types"])
def test_a_misspelt_column_gets_the_nearest_names(verb, option):
    with pytest.raises(StriateError, match="Did you mean 'colour'"):
        verb(planted(50), **{option: {"color": "nominal"} if option == "types" else "color"})


@pytest.mark.parametrize(
    "call",
    [
        lambda data: striate.find(data, "color"),
        lambda data: striate.find(data, ["y", "Colour"]),
        lambda data: striate.find(data, "y", prediction="color"),
        lambda data: striate.discretize(data, "color"),
        lambda data: striate.stripes(data, "color"),
        lambda data: striate.select(data, "color"),
        lambda data: striate.select(data, pin="color"),
        lambda data: striate.select(data, ban="color"),
        lambda data: striate.report(data, target="color"),
        lambda data: striate.apply(find(data), data, keep="color"),
        lambda data: StripeSelector(pin=["color"]).fit(data),
    ],
)
def test_a_misspelt_target_gets_the_nearest_names(call):
    with pytest.raises(StriateError, match="Did you mean 'colour'"):
        call(planted(50))


@pytest.mark.parametrize("verb", [striate.find, striate.discretize])
def test_a_misspelt_positive_value_gets_the_nearest_values(verb):
    with pytest.raises(StriateError, match="Did you mean 'green'"):
        verb(planted(50), "colour", positive="Gren")


@pytest.mark.parametrize("verb", [find, discretize])
@pytest.mark.parametrize("dtype", ["int64", "float64", "Int8", "category"])
def test_class_codes_are_not_averaged(verb, dtype):
    """Where x >= 200 the classes are 1 and 7, whose mean is that of all others."""
    x = np.arange(300)
    result = verb(
        pd.DataFrame({"x": x, "y": pd.Series(np.where(x >= 200, 1 + 6 * (x % 2), 2 + x % 5), dtype=dtype)})
    )
    best = result[0] if verb is find else result["x"].bins[-1]
    assert (result.target_info.measure, best.mean, best.text) == ("kl", None, "x >= 200")
    assert striate.select({"x": x, "y": np.where(x >= 200, 1 + 6 * (x % 2), 2 + x % 5)}, "y").selected == [
        "x"
    ]


# Dependence


@pytest.mark.parametrize("codes", [*permutations("abc"), *permutations([0, 1, 2]), (1, 100, -7)], ids=str)
def test_chi_squared_does_not_depend_on_the_coding(codes):
    data = {"x": np.repeat(codes, [10, 20, 10]), "y": np.repeat([0, 1, 0], [10, 20, 10])}
    for focus, other in ("xy", "yx"):
        [column] = [column for column in striate.stripes(data, focus).columns if column.name == other]
        assert column.total == pytest.approx(40)
    assert association(striate.associations(data), "x", "y") == pytest.approx(1, abs=0.02)
    assert find(data)[0].size == 20


@every_verb
@pytest.mark.parametrize("value", [1, 0.5, "a", True, date(2024, 1, 1)])
def test_a_constant_column_is_named_and_never_used(verb, value):
    result = verb(planted(200).assign(same=value))
    assert "'same': the same value in every row" in notes(result)
    if isinstance(result, striate.Stripes):
        assert [column.total for column in result.columns if column.name == "same"] == [0]
    elif isinstance(result, striate.Associations):
        assert association(result, "same", "x") == 0
    else:
        assert "same" not in result.to_frame().to_csv()


def test_a_constant_column_is_not_selected_to_fill_up():
    assert StripeSelector(9).fit(planted(200).assign(same=1)).get_support().tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(
    "x", [list("aaabbb"), list("aabbcc"), [1, 1, 1, 2, 2, 2], np.linspace(0, 1, 500) ** 2]
)
def test_a_copy_has_association_one(x):
    assert association(striate.associations({"x": x, "copy": x}), "x", "copy") == pytest.approx(1)


@every_verb
@pytest.mark.parametrize("rows", [40, 1000])
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_unique_labels_are_set_aside_as_ids(verb, rows, dtype):
    result = verb(planted(rows).assign(customer=pd.Series([f"c{row}" for row in range(rows)], dtype=dtype)))
    assert "'customer': ids" in notes(result)
    assert "customer" not in result.to_frame().to_csv()


@pytest.fixture(scope="module", params=["copy", "rescaled", "reversed"])
def with_copy(request):
    random = np.random.default_rng(0)
    strong, weak = random.integers(0, 10, (2, 4000))
    copy = {"copy": strong, "rescaled": strong * 2.5 + 1, "reversed": -strong}[request.param]
    y = random.random(4000) < 0.05 + 0.6 * (strong >= 7) + 0.2 * (weak >= 5)
    return pd.DataFrame({"strong": strong, "copy": copy, "weak": weak, "y": y})


@pytest.mark.parametrize("method", [None, "mrmr", "coverage"])
def test_one_copy_and_the_weaker_column_are_selected(with_copy, method):
    data, target = (with_copy.drop(columns="y"), None) if method == "coverage" else (with_copy, "y")
    assert striate.select(data, target, k=2, method=method).selected in (["strong", "weak"], ["copy", "weak"])


@pytest.mark.parametrize(
    "options", [{}, {"ranking": "quality"}, {"ranking": "quality", "search": "exact", "depth": 2}]
)
def test_a_rule_is_not_listed_again_through_a_copy(with_copy, options):
    masks = [subgroup.rule.mask(with_copy).tobytes() for subgroup in striate.find(with_copy, "y", **options)]
    assert len(set(masks)) == len(masks) > 1


# Results


@every_verb
def test_a_saved_result_is_the_same_when_loaded(verb, tmp_path):
    data, new = planted(), planted(seed=1)
    result = verb(data)
    result.save(tmp_path / "saved.json")
    loaded = striate.load_result(tmp_path / "saved.json")
    assert (loaded.to_dict(), repr(loaded)) == (result.to_dict(), repr(result))
    if not isinstance(result, striate.Stripes | striate.Associations):
        assert striate.apply(loaded, new).to_frame().equals(striate.apply(result, new).to_frame())
    if verb is find:
        assert striate.apply(loaded, data, keep=[]).to_frame().sum().tolist() == sizes(result)


@pytest.mark.parametrize("ranking", ["quality", "distinct"])
def test_more_results_than_the_beam_is_wide(ranking):
    assert len(find(planted(), width=1, top=8, ranking=ranking, prune=False, alpha=None)) > 1
    assert texts(find({"x": UPPER_HALF, "y": UPPER_HALF}, width=1, top=50, ranking=ranking)) == ["x = true"]


def test_one_column_only():
    alone = {"y": np.arange(20) % 3}
    for verb in (find, discretize):
        with pytest.raises(StriateError, match="besides the target"):
            verb(alone)
    assert "Selected 0 of 0 columns" in repr(striate.select(alone, "y"))
    assert striate.select(alone, k=3).selected == ["y"]
    assert "only 1 can be selected" in notes(striate.select(alone, k=3))
    assert striate.associations(alone).to_dict()["matrix"] == [[1]]
    assert sum(sizes(striate.stripes(alone).buckets)) == 20


def test_nothing_to_find_is_said_plainly():
    data = {"x": list("aabb") * 10, "y": [0, 1] * 20}
    found, binned, selection = find(data), discretize(data), striate.select(data, "y")
    assert (len(found), len(binned), len(selection)) == (0, 0, 0)
    assert "Nothing stands out" in repr(found)
    assert "no numeric, date or ordinal column" in repr(binned)
    assert "No column tells anything" in repr(selection)
    for result in (found, binned, selection):
        assert result.to_frame().empty
        assert result.plot().get_figwidth()
    assert striate.apply(found, data).to_frame().equals(pa.table(data))
    assert "lists no subgroup" in repr(striate.apply(found, data))


@pytest.mark.parametrize("kind", ["binary", "rare", "numeric", "skewed", "classes"])
def test_pure_noise_gives_no_subgroup(kind):
    """At the 5% level, three or more false findings in ten runs have a chance of about 1%."""
    false_findings = 0
    for seed in range(10):
        random = np.random.default_rng(100 + seed)
        y = {
            "binary": random.random(500) < 0.5,
            "rare": random.random(500) < 0.03,
            "numeric": random.normal(size=500),
            "skewed": random.lognormal(0, 2, 500),
            "classes": random.choice(list("abcd"), 500),
        }[kind]
        false_findings += bool(len(striate.find(planted(500, seed).assign(y=y), "y")))
    assert false_findings <= 2


@pytest.mark.parametrize("stray", [9999, -9999, 1e300, np.inf])
def test_one_stray_value_leaves_the_real_subgroup_first(stray):
    data = planted()
    data["y"] = np.random.default_rng(1).normal(1.0 * (data["x"] >= 70))
    data.loc[data["x"].idxmin(), "y"] = stray
    mask, real = striate.find(data, "y")[0].rule.mask(data), data["x"] >= 70
    assert min((mask != real).mean(), (mask == real).mean()) < 0.03
    assert striate.select(data, "y", k=1).selected == ["x"]
    # The measure by which `discretize` follows the paper, zscore, takes every value as it is.
    for binning in (
        discretize(data, measure="contrast"),
        FlexiDiscretizer(2).fit(data[["x"]], data["y"]).binning_,
    ):
        assert any(abs((bin.rule.conditions[0].low or 0) - 70) <= 3 for bin in binning["x"].bins)
