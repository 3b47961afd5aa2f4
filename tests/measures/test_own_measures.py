"""A user's own measure, of sums or of rows."""

import numpy as np
import pandas as pd
import pytest

import striate

PLAIN = {"ranking": "quality", "alpha": None, "prune": False}


def excess_of_sums(subgroups, whole):
    return subgroups.size / whole.size * (subgroups.means - whole.means)[:, 0]


def excess_of_rows(inside, outside, inside_weights=None, outside_weights=None):
    values = np.concatenate([inside, outside])
    weights = (
        np.ones(len(values)) if inside_weights is None else np.concatenate([inside_weights, outside_weights])
    )
    return weights[: len(inside)] @ (inside - np.average(values, weights=weights)) / weights.sum()


WRACCS = [striate.sum_measure(lambda y: y, excess_of_sums), striate.row_measure(excess_of_rows)]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": random.integers(0, 15, 1_200),
            "z": random.integers(0, 6, 1_200),
            "c": random.choice(list("pqrst"), 1_200),
        }
    )
    inside = (frame.x >= 9) & frame.c.isin(["p", "s"])
    frame["y"] = (random.random(1_200) < np.where(inside, 0.9, 0.1)).astype(float)
    frame["spread"] = random.normal(size=1_200) * np.where(inside, 0.3, 1) + inside * random.choice(
        [-4, 4], 1_200
    )
    frame["w"] = random.integers(1, 4, 1_200)
    frame.loc[::7, "z"] = np.nan
    frame.loc[::50, "y"] = np.nan
    return frame


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("measure", WRACCS)
@pytest.mark.parametrize(
    "options", [{}, {"local": False}, {"binning": "flexi"}, {"binning": "roc"}, {"binning": "mdl"}]
)
def test_wracc_written_by_a_user_finds_what_wracc_finds(frame, measure, weights, options):
    options = (
        options | PLAIN | {"columns": ["x", "z", "c"], "weights": weights, "depth": 2, "width": 5, "top": 1}
    )
    [own], [built_in] = (striate.find(frame, "y", measure=used, **options) for used in (measure, "wracc"))
    assert (own.size, own.quality) == (built_in.size, pytest.approx(built_in.quality))


@pytest.mark.parametrize("measure", WRACCS)
def test_and_makes_the_same_bins(frame, measure):
    own, built_in = (
        striate.discretize(frame, "y", columns=["x", "z"], measure=used, bins=3).to_frame()
        for used in (measure, "wracc")
    )
    pd.testing.assert_frame_equal(own, built_in)


def test_bins_of_a_column_with_more_codes_than_one_word(frame):
    wide = frame.assign(x=np.arange(1_200) % 200, y=lambda frame: (frame.x >= 170) * 1.0)
    assert (
        striate.discretize(wide, "y", columns=["x"], measure=WRACCS[1], micro_bins=20)["x"].labels[0]
        == "x < 170"
    )


@pytest.mark.parametrize(
    "measure",
    [
        striate.sum_measure(
            np.square, lambda part, whole: part.size**0.5 * (part.means - whole.means)[:, 0], "spread"
        ),
        striate.row_measure(
            lambda inside, outside: len(inside) ** 0.5 * (inside.var() - np.append(inside, outside).var()),
            "spread",
        ),
    ],
)
def test_a_tested_search_lists_the_planted_group_first_and_nothing_in_noise(frame, measure, tmp_path):
    options = {"columns": ["x", "z", "c"], "measure": measure, "depth": 2, "width": 2, "top": 2, "alpha": 0.2}
    found = striate.find(frame, "spread", **options)
    assert found[0].text == "x >= 9 and c in {p, s}"
    assert found[0].p_adjusted <= 0.2
    assert "spread more spread" in str(found)
    found.save(tmp_path / "found.json")
    assert striate.load_result(tmp_path / "found.json").target_info.measure == "spread"
    assert not striate.find(
        frame.assign(spread=np.random.default_rng(1).normal(size=1_200)), "spread", **options
    )


def test_several_targets_come_as_columns(frame):
    measure = striate.row_measure(
        lambda inside, outside: float(np.median(inside[:, 1]) - np.median(outside[:, 1]))
    )
    [found] = striate.find(frame, ["w", "spread"], columns=["x"], measure=measure, depth=1, top=1, **PLAIN)
    inside = found.rule.mask(frame)
    assert found.quality == pytest.approx(frame.spread[inside].median() - frame.spread[~inside].median())


def test_statistics_never_see_rows_without_a_target(frame):
    measure = striate.sum_measure(np.log, excess_of_sums)
    found = striate.find(
        frame.assign(y=frame.y + 1 + frame.w / 100), "y", columns=["x", "c"], measure=measure
    )
    assert found[0].text == "x >= 9 and c in {p, s}"


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (striate.sum_measure(lambda y: y - y.mean(), excess_of_sums), "from each row alone"),
        (striate.sum_measure(lambda y: [y, y**2], excess_of_sums), "column_stack"),
        (striate.sum_measure(np.log, excess_of_sums), "infinite or NaN"),
        (striate.sum_measure(np.abs, lambda part, whole: part.sums.sum()), "one for each"),
        (striate.row_measure(lambda inside: 0.0), r"called with \(inside, outside\)"),
        (striate.row_measure(lambda inside, outside: inside), "Give one number"),
        (excess_of_rows, "row_measure"),
    ],
)
def test_mistakes_are_named(frame, measure, message):
    with pytest.raises(striate.StriateError, match=message):
        striate.find(frame, "spread", columns=["x"], measure=measure)


def test_weights_are_never_dropped_in_silence(frame):
    with pytest.raises(striate.StriateError, match="inside_weights"):
        striate.find(frame, "spread", weights="w", measure=striate.row_measure(lambda inside, outside: 0.0))


def test_the_exact_search_refuses_a_measure_of_rows(frame):
    with pytest.raises(striate.StriateError, match="exact"):
        striate.find(frame, "spread", columns=["x"], measure=WRACCS[1], search="exact")
