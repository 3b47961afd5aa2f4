"""Each binning against brute force or a worked example."""

from itertools import pairwise

import naive_flexi
import numpy as np
import pandas as pd
import pytest

import striate
from striate.binning.optimal_partition import best_partition, even_bounds

PLAIN = {"ranking": "quality", "alpha": None, "prune": False}
SEEDS = range(6)


def stepped(seed, size=8, rows=240):
    """x has the whole numbers below `size`, and two classes or three whose shares vary with it."""
    random = np.random.default_rng(seed)
    x = np.append(np.arange(size), random.integers(0, size, rows))
    level = random.normal(size=size)[x] * 1.5 + random.normal(size=len(x))
    return pd.DataFrame(
        {
            "x": x,
            "number": level,
            "flag": level > 0,
            "kind": np.array(list("abc"))[np.digitize(level, [-0.7, 0.7])],
        }
    )


def bounds(frame, target, **options):
    column = striate.discretize(frame, target, **{"columns": ["x"]} | options)["x"]
    return [int(frame.x[bin.rule.mask(frame)].min()) for bin in column.bins] + [frame.x.max() + 1]


def qualities(frame, target, measure, bounds):
    masks = [frame.x.between(low, high - 1).to_numpy() for low, high in pairwise(bounds)]
    if measure == "wracc":
        return [abs(mask.mean() * (frame[target][mask].mean() - frame[target].mean())) for mask in masks]
    return [naive_flexi.quality(measure, frame[target], mask) for mask in masks]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("binning", "summary"), [("flexi", np.mean), ("flexi-total", np.sum)])
@pytest.mark.parametrize(
    ("target", "measure"), [("flag", "wracc"), ("kind", "kl"), ("kind", "hellinger"), ("number", "quadratic")]
)
def test_flexi_reaches_the_highest_mean_or_total(target, measure, binning, summary, seed):
    frame = stepped(seed, size=6, rows=120)
    worth = {
        tuple(rival): summary(qualities(frame, target, measure, rival)) for rival in naive_flexi.partitions(6)
    }
    for bins in (None, 3):
        found = tuple(bounds(frame, target, measure=measure, binning=binning, bins=bins))
        best = max(value for rival, value in worth.items() if bins in (None, len(rival) - 1))
        assert worth[found] == pytest.approx(best, rel=0.01 if measure == "quadratic" else 1e-9)
        assert bins in (None, len(found) - 1)


def test_flexi_total_makes_no_cut_that_gains_nothing():
    x = np.arange(120) // 10
    assert bounds(pd.DataFrame({"x": x, "y": (x >= 3) & (x < 7)}), "y", binning="flexi-total") == [
        0,
        3,
        7,
        12,
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("target", "measure"), [("flag", "wracc"), ("flag", "quadratic"), ("kind", "kl")])
def test_mdl_splits_as_fayyad_and_irani_do(target, measure, seed):
    frame = stepped(seed, size=12, rows=400)
    cuts = naive_flexi.mdl_cuts(frame.x.to_numpy(), frame[target].to_numpy())
    assert cuts
    assert bounds(frame, target, measure=measure, binning="mdl")[1:-1] == cuts


def test_mdl_leaves_noise_whole():
    frame = stepped(0).assign(flag=np.random.default_rng(5).random(248) < 0.5)
    assert bounds(frame, "flag", binning="mdl") == [0, 8]


@pytest.mark.parametrize("seed", SEEDS)
def test_mdl_histogram_has_the_shortest_description(seed):
    random = np.random.default_rng(seed)
    counts = (1 + random.poisson(random.choice([3, 12, 40], 5).repeat(2))).tolist()
    frame = pd.DataFrame({"x": np.repeat(np.arange(10), counts), "y": np.arange(sum(counts)) % 2})
    best = min(naive_flexi.partitions(10), key=lambda rival: naive_flexi.histogram_bits(counts, rival))
    assert bounds(frame, "y", binning="mdl-histogram") == best


def test_mdl_histogram_finds_steps_in_a_density():
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(0, 10, 3_000), random.uniform(4, 5, 3_000)])
    column = striate.discretize({"x": x, "y": np.arange(6_000) % 2}, "y", binning="mdl-histogram")["x"]
    assert [bin.rule.conditions[0].low for bin in column.bins[1:]] == pytest.approx([4, 5], abs=0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_ipd_has_the_shortest_description(seed):
    random = np.random.default_rng(seed)
    x = np.repeat(np.arange(12), random.integers(12, 20, 12))
    others = (random.normal(size=(len(x), 2)) * 3 + random.normal(size=(4, 2))[x // 3] * 6).round()
    frame = pd.DataFrame({"x": x, "a": others[:, 0], "b": others[:, 1], "y": np.arange(len(x)) % 2})
    is_high = naive_flexi.high_boundaries(x, others)
    found = bounds(frame, "y", binning="ipd", columns=None)
    assert naive_flexi.ipd_bits(is_high, found) == pytest.approx(
        min(naive_flexi.ipd_bits(is_high, rival) for rival in naive_flexi.partitions(12))
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_roc_offers_only_the_best_interval(seed):
    frame = stepped(seed)
    [found] = striate.find(frame, "flag", columns=["x"], measure="wracc", binning="roc", depth=1, **PLAIN)
    excess = (frame.flag - frame.flag.mean()).groupby(frame.x).sum().to_numpy() / len(frame)
    sums = [excess[start:stop].sum() for stop in range(9) for start in range(stop)]
    assert found.quality == pytest.approx(max(sums))
    bins = striate.discretize(frame, "flag", columns=["x"], binning="roc")["x"].bins
    assert len(bins) <= 3
    assert max(abs(bin.quality) for bin in bins) == pytest.approx(max(map(abs, sums)))


@pytest.mark.parametrize("seed", range(40))
def test_even_bounds_equal_the_full_programme(seed):
    random = np.random.default_rng(seed)
    weights = np.ceil(random.lognormal(1, seed % 4, random.integers(2, 120)))
    before, bins = np.append(0, weights.cumsum()), int(random.integers(2, 30))
    full = best_partition(-np.square(before - before[:, None]), bins)
    quick = even_bounds(weights, bins)
    assert len(quick) == len(full)
    assert np.square(np.diff(before[quick])).sum() == np.square(np.diff(before[full])).sum()


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("number", {"binning": "mdl"}, "'mdl' does not fit one numeric target. Use .*'flexi'.*'ipd'"),
        (["kind", "flag"], {"binning": "mdl"}, "does not fit 2 nominal and binary targets"),
        ("kind", {"binning": "roc"}, "'roc' does not fit one nominal target. Use .*'mdl'"),
        ("flag", {"binning": "mdl", "bins": 3}, "takes no `bins`"),
        ("flag", {"binning": "ipd"}, "needs 2 to 200"),
        ("flag", {"binning": "flexy"}, "Did you mean 'flexi'"),
    ],
)
@pytest.mark.parametrize("verb", [striate.find, striate.discretize])
def test_a_misfit_is_refused_with_what_fits(verb, target, options, message):
    with pytest.raises(striate.StriateError, match=message):
        verb(stepped(0), target, columns=["x"], **options)


@pytest.mark.parametrize("binning", ["best-interval", "roc"])
def test_the_best_interval_is_built_from_the_micro_bins_asked_for(binning):
    data = {"x": np.arange(200), "y": np.arange(200) >= 140}
    assert striate.find(data, "y", binning=binning)[0].size == 60
    assert striate.find(data, "y", binning=binning, micro_bins=4)[0].size == 50
