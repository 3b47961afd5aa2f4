"""Which measure a target gets, and what a result says of the difference."""

import numpy as np
import pandas as pd
import pytest

import striate


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x = random.integers(0, 20, 3_000)
    inside = (x >= 5) & (x <= 9)
    return pd.DataFrame(
        {
            "x": x,
            "kind": np.where(
                inside & (random.random(3_000) < 0.7), "owl", random.choice(["cat", "dog", "owl"], 3_000)
            ),
            "code": random.integers(1, 8, 3_000),
            "grade": pd.Categorical.from_codes(
                random.integers(0, 3, 3_000) + 2 * inside, list("EDCBA"), ordered=True
            ),
            "flag": random.random(3_000) < 0.3,
            "wide": random.normal(size=3_000) * np.where(inside, 4, 1),
            "high": random.normal(size=3_000) + inside,
        }
    )


@pytest.mark.parametrize(
    ("target", "measure"),
    [
        ("kind", "kl"),
        ("code", "kl"),
        ("grade", "kl"),
        (["kind", "flag"], "kl"),
        (["wide", "high"], "quadratic"),
        (["wide", "grade"], "quadratic"),
        (["wide", "code"], "quadratic"),
    ],
)
@pytest.mark.parametrize("verb", [striate.find, striate.discretize])
def test_the_target_chooses_the_measure(frame, verb, target, measure):
    assert verb(frame, target, columns=["x"]).to_dict()["measure"] == measure


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("wide", {"measure": "kl"}, "one numeric target. Use 'contrast', 'zscore', 'quadratic'"),
        ("kind", {"measure": "quadratic"}, "one nominal target. Use 'kl', 'hellinger'"),
        (["wide", "high"], {"measure": "zscore"}, "Use 'quadratic'"),
        (["wide", "kind"], {}, "No measure fits"),
        ("kind", {"direction": "higher"}, "has no direction"),
    ],
)
def test_a_misfit_is_refused_with_what_fits(frame, target, options, message):
    with pytest.raises(striate.StriateError, match=message):
        striate.find(frame, target, columns=["x"], **options)


@pytest.mark.parametrize(
    ("target", "measure", "remark"),
    [
        ("kind", "kl", "kind = owl more common"),
        ("kind", "hellinger", "kind = cat less common"),
        ("wide", "quadratic", "wide more spread"),
        (["wide", "high"], "quadratic", "high higher"),
        ("grade", "quadratic", "grade higher (median B against C)"),
    ],
)
def test_the_result_says_how_a_subgroup_differs(frame, target, measure, remark):
    found = striate.find(frame, target, columns=["x"], measure=measure)
    assert found[0].text == "5 <= x <= 9"
    assert remark in " ".join(str(found).split())


@pytest.mark.parametrize("measure", ["hellinger", "quadratic"])
@pytest.mark.parametrize(("cut", "text"), [(3, "x <= 2"), (16, "x >= 16")])
def test_of_a_subgroup_and_its_complement_the_smaller_is_listed(frame, measure, cut, text):
    step = frame.assign(y=(frame.x >= cut) ^ (frame.index % 10 == 0))
    assert striate.find(step, "y", columns=["x"], measure=measure, depth=1, top=1)[0].text == text
