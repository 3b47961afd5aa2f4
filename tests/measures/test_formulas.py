"""`kl`, `hellinger` and `quadratic` against their definitions."""

import naive_flexi
import numpy as np
import pandas as pd
import pytest

import striate

PLAIN = {"ranking": "quality", "alpha": None, "prune": False}


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "n": random.integers(0, 9, rows),
            "c": random.choice(list("pqrst"), rows),
        }
    )
    shift = (frame.x > 0.3) + 0.7 * frame.c.isin(["p", "s"])
    for index in range(4):
        frame[f"y{index}"] = random.normal(size=rows) + shift * (index % 3 - 0.8)
        frame[f"k{index}"] = np.array(list("abc"))[np.digitize(frame[f"y{index}"], [-0.6, 0.5])]
    frame["tied"] = frame.y0.clip(0).round(1)
    frame["w"] = random.integers(1, 5, rows)
    return frame


def findings(frame, targets, **options):
    """Strong subgroups, and bins that are mostly chance."""
    options["columns"] = ["x", "n", "c"]
    binning = striate.discretize(frame, targets, binning="equal-frequency", **options)
    return [
        *striate.find(frame, targets, **PLAIN, **options),
        *(bin for column in binning for bin in column.bins),
    ]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("measure", "targets", "tolerance"),
    [
        *((measure, targets, 1e-9) for measure in ("kl", "hellinger") for targets in (["k0"], ["k0", "k2"])),
        ("quadratic", ["tied"], 1e-6),
        *(("quadratic", [f"y{index}" for index in range(count)], 0.02) for count in (1, 2, 3, 4)),
        ("quadratic", ["tied", "y1"], 0.02),
    ],
)
def test_qualities_match_the_definition(measure, targets, tolerance, weights):
    frame = table(400)
    for finding in findings(frame, targets, measure=measure, weights=weights):
        exact = naive_flexi.quality(measure, frame[targets], finding.rule.mask(frame), weights and frame.w)
        assert finding.quality == pytest.approx(exact, rel=tolerance)


@pytest.mark.parametrize("count", [2, 4])
def test_quadratic_is_close_on_more_rows_than_pivots(count):
    frame, targets = table(3_000), [f"y{index}" for index in range(count)]
    volumes = naive_flexi.similarities(naive_flexi.ranks(frame[targets].to_numpy(), np.ones(len(frame))))
    for finding in findings(frame, targets):
        inside = finding.rule.mask(frame)
        signed = np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())
        exact = naive_flexi.entropy([inside.mean(), 1 - inside.mean()]) * (signed @ volumes @ signed)
        assert finding.quality == pytest.approx(exact, rel=0.02)


def test_the_sum_over_pairs_is_the_integral():
    frame = table(30)
    points, inside = naive_flexi.ranks(frame[["tied", "y1"]].to_numpy(), np.ones(30)), frame.x.to_numpy() > 0
    assert naive_flexi.integral(points, inside, np.ones(30)) == pytest.approx(
        naive_flexi.integral_on_grid(points, inside)
    )


def test_quadratic_sees_only_ranks():
    frame = table(500)
    stretched = frame.assign(y0=np.exp(3 * frame.y0), y1=frame.y1 * 1e-9 + 5)
    assert [(found.text, found.quality) for found in findings(frame, ["y0", "y1"])] == [
        (found.text, found.quality) for found in findings(stretched, ["y0", "y1"])
    ]


def test_quadratic_follows_the_order_of_levels_and_of_two_values():
    frame = table(300).assign(two=lambda frame: np.where(frame.y2 > -0.8, 7, 3))
    values = np.column_stack([frame.k0.map({"c": 0, "a": 1, "b": 2}), frame.two])
    for finding in findings(frame, ["k0", "two"], measure="quadratic", types={"k0": ["c", "a", "b"]}):
        assert finding.quality == pytest.approx(
            naive_flexi.quality("quadratic", values, finding.rule.mask(frame))
        )


@pytest.mark.parametrize("measure", ["kl", "hellinger"])
def test_targets_with_too_many_joint_values_count_one_by_one(measure):
    frame, targets = table(120), ["k0", "k1", "k2", "k3"]
    found = striate.find(frame, targets, columns=["x", "c"], measure=measure, **PLAIN)
    inside = found[0].rule.mask(frame)
    assert found[0].quality == pytest.approx(
        sum(naive_flexi.quality(measure, frame[name], inside) for name in targets)
    )
    assert any("sum of each target's own" in note for note in found.notes)


def test_many_numeric_targets_count_one_by_one():
    random, frame = np.random.default_rng(1), table(200)[["x"]]
    targets = {f"t{index}": frame.x + random.normal(size=200) for index in range(20)}
    found = striate.find(frame.assign(**targets), list(targets), **PLAIN)
    inside = found[0].rule.mask(frame)
    exact = sum(naive_flexi.quality("quadratic", values, inside) for values in targets.values())
    assert found[0].quality == pytest.approx(exact, rel=0.02)
    assert any("sum of each target's own" in note for note in found.notes)


def test_hundreds_of_classes():
    random = np.random.default_rng(0)
    x = random.integers(0, 50, 6_000)
    frame = pd.DataFrame(
        {"x": x, "label": [f"c{code}" for code in random.integers(0, 150, 6_000) + 150 * (x >= 30)]}
    )
    found = striate.find(frame, "label", top=1)
    assert found[0].text == "x >= 30"
    assert found[0].quality == pytest.approx(naive_flexi.quality("kl", frame.label, x >= 30))


def test_too_many_classes_for_the_columns_are_refused():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(8_000, 40))).assign(
        label=[f"c{row // 2}" for row in range(8_000)]
    )
    with pytest.raises(striate.StriateError, match=r"4,000 classes .* fewer `columns`"):
        striate.find(frame, "label")


@pytest.mark.parametrize(
    ("measure", "targets"), [("hellinger", ["k0", "k1"]), ("quadratic", ["y0", "y1", "y2"])]
)
def test_threads_and_partitions_change_nothing(measure, targets, tmp_path):
    frame = table(2_000)
    for number, part in enumerate((frame[:701], frame[701:1_500], frame[1_500:])):
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    whole, split = (
        striate.find(
            data,
            targets,
            measure=measure,
            columns=["x", "n", "c"],
            weights="w",
            threads=threads,
            alpha=None,
            top=3,
        )
        for data, threads in ((frame, 1), (tmp_path / "*.parquet", 3))
    )
    assert len(whole) > 1
    assert whole.to_dict()["subgroups"] == split.to_dict()["subgroups"]
