from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import naive_exact
import numpy as np
import pandas as pd
import pytest

import striate
from striate.binning.methods import resolve_for_binning
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.measures.problem import Problem
from striate.options.search import FindOptions
from striate.rules.selectors import to_rules
from striate.runtime.progress import reporting_to
from striate.runtime.threads import using_threads
from striate.subgroups import branch_and_bound, exact
from striate.subgroups.beam import Refiner, beam_search
from striate.subgroups.exact import exact_search
from striate.subgroups.goal import Goal


def refiner_for(frame, **keywords):
    options = FindOptions(target="y", search="exact", ranking="quality", **keywords)
    target, kind = resolve_for_binning(frame, options, ("contrast",))
    problem = Problem.of(target, kind.fit(target))
    return Refiner(problem, Goal.of(problem, options))


def random_case(seed):
    """A small table, with columns that repeat each other, and options that limit the rules."""
    random = np.random.default_rng(seed)
    rows, depth = random.integers(30, 200), int(random.choice([1, 2, 2, 3, 3]))
    frame, codes = pd.DataFrame(), None
    for name in "abc":
        size = random.integers(2, {1: 11, 2: 8, 3: 6}[depth])
        if codes is None or random.random() < 0.8:
            codes = random.choice(size, rows, p=random.dirichlet(np.full(size, 3)))
        values = pd.Series(codes * 1.0 if random.random() < 0.5 else [f"v{code}" for code in codes])
        frame[name] = values.mask(random.random(rows) < random.choice([0, 0.2]))
    measure = str(random.choice(["contrast", "wracc", "zscore"]))
    effect = random.choice([0, 1]) * (codes % 2)
    is_binary = measure == "wracc" or random.random() < 0.3
    frame["y"] = random.random(rows) < 0.3 + 0.4 * effect if is_binary else random.random(rows) + effect / 2
    frame["w"] = random.lognormal(0, 1.5, rows)
    return frame, {
        "measure": measure,
        "depth": depth,
        "direction": str(random.choice(["higher", "lower", "both"])),
        "max_values": [1, 2, 3, None][random.integers(4)],
        "min_size": int(random.choice([1, 5, rows // 4, rows // 2])),
        "width": 1,
        **({"weights": "w"} if random.random() < 0.4 else {"drop_columns": "w"}),
    }


class Oracle:
    def __init__(self, refiner, frame, values=None, active=None):
        self.refiner, self.frame, table = refiner, frame, refiner.problem.table
        self.options = options = refiner.goal.options
        self.active = np.ones(len(frame), bool) if active is None else active
        codes = np.hstack(table.blocks.reduce(lambda block: [block.codes[table.slots, : block.rows]]))
        self.columns = [
            naive_exact.Codes(own[self.active], column.bins, column.is_ordered, column.has_other)
            for own, column in zip(codes, table.columns, strict=True)
        ]
        self.weights = frame.w.to_numpy() if options.weights else np.ones(len(frame))
        self.values = frame.y.to_numpy(float) if values is None else values
        self.deviation = np.sqrt(np.cov(frame.y.to_numpy(float), aweights=self.weights, ddof=0))
        masks = naive_exact.row_sets(self.columns, options.depth, options.max_values)
        self.merits = naive_exact.best_merits(masks, self.merit_of, refiner.goal.min_rows)

    def merit_of(self, masks):
        found = naive_exact.qualities(
            masks, self.values[self.active], self.weights[self.active], self.options.measure, self.deviation
        )
        return {"higher": found, "lower": -found, "both": abs(found)}[self.refiner.goal.direction]

    def check(self, top, deadline=None):
        hits, proof = exact_search(self.refiner, top, deadline)
        table, options = self.refiner.problem.table, self.options
        assert [hit.merit for hit in hits] == pytest.approx(self.merits[:top], rel=1e-8)
        assert proof.is_complete
        assert proof.bound == pytest.approx(self.merits.max(initial=0), rel=1e-8, abs=1e-10)
        masks = [np.asarray(to_rules(table, [hit.pattern])[0].mask(self.frame))[self.active] for hit in hits]
        assert len({mask.tobytes() for mask in masks}) == len(hits)
        for hit, mask in zip(hits, masks, strict=True):
            assert hit.rows == mask.sum() >= self.refiner.goal.min_rows
            assert hit.merit == pytest.approx(self.merit_of(mask[None])[0], rel=1e-8)
            assert len(hit.pattern) <= options.depth
            for part in hit.pattern:
                codes = {code for code in range(256) if part.codes >> code & 1}
                assert codes in naive_exact.conditions(self.columns[part.column], options.max_values)
            for part, condition in zip(
                hit.pattern, to_rules(table, [hit.pattern])[0].conditions, strict=True
            ):
                if not table.columns[part.column].is_ordered:
                    assert len(getattr(condition, "values", ())) <= (options.max_values or 255)


@pytest.fixture
def unseeded(monkeypatch):
    """Without the beam's rules, which are mostly the best already and would hide a wrong bound."""
    monkeypatch.setattr(exact, "beam_search", lambda refiner, top: [])


@pytest.mark.parametrize("seed", range(150))
def test_equals_brute_force(seed, unseeded):
    frame, options = random_case(seed)
    oracle = Oracle(refiner_for(frame, **options), frame)
    for top in (1, 12):
        oracle.check(top)


@pytest.mark.parametrize("seed", range(150, 180))
def test_equals_brute_force_from_the_beam(seed):
    frame, options = random_case(seed)
    oracle = Oracle(refiner_for(frame, **options), frame)
    for top in (1, 5):
        oracle.check(top)


@pytest.mark.parametrize("seed", range(180, 200))
def test_equals_brute_force_with_little_room_and_many_pauses(seed, unseeded, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "_MERGING_SLOTS", 20)
    monkeypatch.setattr(exact, "_STEPS", 1)
    frame, options = random_case(seed)
    Oracle(refiner_for(frame, **options), frame).check(5, deadline=float("inf"))


@pytest.mark.parametrize("seed", range(10))
def test_a_long_list_holds_every_set_of_rows(seed):
    frame, options = random_case(seed)
    Oracle(refiner_for(frame, **options | {"depth": 1 + seed % 2, "max_values": 2}), frame).check(10_000)


@pytest.mark.parametrize("seed", range(200, 230))
def test_equals_brute_force_on_residuals_of_some_rows(seed, unseeded):
    frame, options = random_case(seed)
    refiner = refiner_for(frame, **options | {"min_size": 3})
    random = np.random.default_rng(seed)
    cells, shifts = random.integers(3, size=len(frame), dtype=np.int32), random.normal(size=3)
    active = random.random(len(frame)) < 0.8
    problem, values = refiner.problem, frame.y.to_numpy(float)
    builder = HistogramBuilder.of(
        problem.builder.rows, Statistics(np.array([2.0]), lambda shard: values[:, None])
    )
    builder = builder.regrouped(lambda shard: replace(shard.keeping(active), cells=cells)).shifted(
        shifts[:, None]
    )
    measure = replace(
        problem.measure,
        deviation=np.sqrt(np.cov(values, aweights=frame.w if "weights" in options else None, ddof=0)),
    )
    refiner = Refiner(replace(problem, builder=builder, measure=measure), refiner.goal)
    Oracle(refiner, frame, values + shifts[cells], active).check(4)


@pytest.mark.parametrize("seed", range(6))
def test_equals_brute_force_on_long_runs(seed, unseeded):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.integers(20, size=300) for name in "ab"})
    frame["y"], frame["w"] = random.random(300), random.lognormal(0, 2, 300)
    options = {"weights": "w"} if seed % 2 else {"drop_columns": "w"}
    Oracle(refiner_for(frame, depth=2, min_size=[1, 30, 170][seed % 3], **options), frame).check(3)


@pytest.mark.parametrize(("depth", "bins"), [(4, 3), (8, 2)])
def test_equals_brute_force_on_deep_rules(depth, bins, unseeded):
    random = np.random.default_rng(depth)
    frame = (
        pd.DataFrame(random.integers(bins, size=(400, depth))).add_prefix("x").assign(y=random.random(400))
    )
    Oracle(refiner_for(frame, depth=depth, min_size=1), frame).check(30)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_other_is_never_listed(direction, unseeded):
    random = np.random.default_rng(0)
    names = np.concatenate([np.repeat(np.arange(254), 4), np.arange(254, 400)])
    frame = pd.DataFrame({"a": [f"v{name}" for name in names], "b": random.integers(3, size=len(names))})
    frame["y"] = random.random(len(names)) + (names >= 254)
    refiner = refiner_for(frame, depth=2, max_values=1, min_size=2, direction=direction)
    assert refiner.problem.table.columns[0].has_other
    Oracle(refiner, frame).check(20)


def test_a_size_that_forces_padding_is_met_at_least_cost(unseeded):
    """Sixty values have 10¹⁸ sets, but for WRAcc the best is a knapsack's."""
    random = np.random.default_rng(0)
    names = np.repeat(np.arange(60), random.integers(5, 40, 60))
    frame = pd.DataFrame({"a": [f"v{name}" for name in names]})
    frame["y"] = random.random(len(names)) < random.random(60)[names]
    refiner = refiner_for(frame, measure="wracc", max_values=None, min_size=0.8)
    positives = np.full(len(names) + 1, -np.inf)
    positives[0] = 0
    for size, own in frame.groupby("a").y.agg(["size", "sum"]).to_numpy():
        positives[size:] = np.maximum(positives[size:], positives[:-size] + own)
    excess = positives - frame.y.mean() * np.arange(len(positives))
    [hit], _ = exact_search(refiner, 1, None)
    assert hit.merit == pytest.approx(excess[refiner.goal.min_rows :].max() / len(names))


def test_twin_columns_do_not_multiply_the_work():
    random = np.random.default_rng(0)
    names = [f"v{name}" for name in random.integers(50, size=2000)]
    frame = pd.DataFrame({"code": names, "name": names, "y": random.random(2000)})
    both, _ = exact_search(refiner_for(frame, max_values=None), 10, None)
    one, _ = exact_search(refiner_for(frame, max_values=None, drop_columns="name"), 10, None)
    assert [hit.merit for hit in both] == [hit.merit for hit in one]


def noise(rows=1500, bins=25):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({name: random.integers(bins, size=rows) for name in "abcde"})
    return frame.assign(y=random.random(rows))


def test_finds_what_the_beam_cannot_see():
    frame = noise(bins=4)
    planted = (frame.a == 1) & (frame.b == 2)
    frame["y"] += (
        3 * planted - 1 * ((frame.a == 1) ^ (frame.b == 2)) + 0.33 * ((frame.a != 1) & (frame.b != 2))
    )
    frame["y"] += 0.5 * (frame.c > 1)
    refiner = refiner_for(frame, depth=2, width=1, direction="higher", measure="zscore")
    [hit], _ = exact_search(refiner, 1, None)
    assert np.array_equal(to_rules(refiner.problem.table, [hit.pattern])[0].mask(frame), planted)
    assert hit.merit > 1.2 * beam_search(refiner, 1)[0].merit


@pytest.mark.parametrize("measure", ["contrast", "wracc", "zscore"])
def test_the_bound_holds_and_tightens_wherever_time_runs_out(measure, monkeypatch):
    frame = noise(600, 12)
    refiner = refiner_for(frame.assign(y=frame.y > 0.7), measure=measure, width=1)
    [best], _ = exact_search(refiner, 1, None)
    monkeypatch.setattr(exact, "_STEPS", 10_000)
    proofs = []
    while not (proofs and proofs[-1].is_complete):
        monkeypatch.setattr(exact, "time", SimpleNamespace(monotonic=count(1).__next__))
        [hit], proof = exact_search(refiner, 1, int(1.5 ** len(proofs)) - 1)
        assert hit.merit <= best.merit <= proof.bound
        proofs.append(proof)
    bounds = [proof.bound for proof in proofs]
    assert bounds == sorted(bounds, reverse=True)
    assert len(set(bounds)) >= 4
    assert hit.merit == best.merit


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(exact, "_STEPS", 20_000)
    frame = noise(300, 8)
    results = []
    for threads in (1, 2, 5):
        with using_threads(threads):
            results.append(exact_search(refiner_for(frame.assign(f=frame.a, y=frame.y > 0.5)), 30, None))
    assert results[0] == results[1] == results[2]


def test_a_listener_can_stop_it():
    def listener(stage, done, total):
        if stage == "Trying all rules" and done:
            raise KeyboardInterrupt

    with reporting_to(listener), pytest.raises(KeyboardInterrupt):
        exact_search(refiner_for(noise(20_000, 250)), 1, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"binning": "flexi"}, "`binning`"),
        ({"local": False}, "`local`"),
        ({"depth": 9}, "at most 8"),
        ({"measure": "kl"}, "'kl'"),
    ],
)
def test_refuses_what_it_cannot_prove(options, message):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 10)), columns=list("abcdefghiy"))
    with pytest.raises(striate.StriateError, match=message):
        striate.find(frame, "y", search="exact", **options)


def test_proves_the_best_pair_on_the_bike_table(data_folder, unseeded):
    frame = pd.read_parquet(data_folder / "bike_hour.parquet").rename(columns={"cnt": "y"})
    frame = frame.drop(columns=["casual", "registered", "instant", "dteday"])
    refiner = refiner_for(frame, depth=2, measure="zscore", direction="higher")
    columns = [np.unique(frame[name], return_inverse=True)[1] for name in frame.columns.drop("y")]
    scores = ((frame.y - frame.y.mean()) / frame.y.std(ddof=0)).to_numpy()
    [hit], _ = exact_search(refiner, 1, None)
    assert hit.merit == pytest.approx(naive_exact.best_rectangle(columns, scores, refiner.goal.min_rows))
