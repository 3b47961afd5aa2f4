import time
from dataclasses import replace
from itertools import count

import naive_exact
import numpy as np
import pandas as pd
import pytest

import striate
from striate.binning.methods import pose_for_binning
from striate.counting.counter import Counter
from striate.measures.problem import Problem
from striate.rules.selectors import to_rule
from striate.runtime.progress import reporting_to
from striate.runtime.threads import using_threads
from striate.subgroups.beam import beam_search
from striate.subgroups.exact import search, tree
from striate.subgroups.exact.search import exact_search
from striate.subgroups.goal import Goal
from striate.subgroups.options import FindOptions
from striate.subgroups.refining import Refiner


def posed(frame, **keywords):
    options = FindOptions("y", search="exact", ranking="quality", **keywords)
    target, kind = pose_for_binning(frame, options, ("contrast",))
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
            naive_exact.Codes(line[self.active], column.bins, column.is_ordered, column.has_other)
            for line, column in zip(codes, table.columns, strict=True)
        ]
        self.weights = frame.w.to_numpy() if options.weights else np.ones(len(frame))
        self.values = frame.y.to_numpy(float) if values is None else values
        self.deviation = np.sqrt(np.cov(frame.y.to_numpy(float), aweights=self.weights, ddof=0))
        masks = naive_exact.row_sets(self.columns, options.depth, options.max_values)
        self.merits = naive_exact.best_merits(masks, self.merit_of, refiner.goal.least_rows)

    def merit_of(self, masks):
        found = naive_exact.qualities(
            masks, self.values[self.active], self.weights[self.active], self.options.measure, self.deviation
        )
        return {"higher": found, "lower": -found, "both": abs(found)}[self.refiner.goal.direction]

    def check(self, top):
        hits, proof = exact_search(self.refiner, top, None)
        table, options = self.refiner.problem.table, self.options
        assert [hit.merit for hit in hits] == pytest.approx(self.merits[:top], rel=1e-8)
        assert proof.is_complete
        assert proof.bound == pytest.approx(self.merits.max(initial=0), rel=1e-8, abs=1e-10)
        masks = [np.asarray(to_rule(table, hit.pattern).mask(self.frame))[self.active] for hit in hits]
        assert len({mask.tobytes() for mask in masks}) == len(hits)
        for hit, mask in zip(hits, masks, strict=True):
            assert hit.rows == mask.sum() >= self.refiner.goal.least_rows
            assert hit.merit == pytest.approx(self.merit_of(mask[None])[0], rel=1e-8)
            assert len(hit.pattern) <= options.depth
            for part in hit.pattern:
                codes = {code for code in range(256) if part.codes >> code & 1}
                assert codes in naive_exact.conditions(self.columns[part.column], options.max_values)
            for part, condition in zip(hit.pattern, to_rule(table, hit.pattern).conditions, strict=True):
                if not table.columns[part.column].is_ordered:
                    assert len(getattr(condition, "values", ())) <= (options.max_values or 255)


@pytest.fixture
def unseeded(monkeypatch):
    """Without the beam's rules, which are mostly the best already and would hide a wrong bound."""
    monkeypatch.setattr(search, "beam_search", lambda refiner, top: [])


@pytest.mark.parametrize("seed", range(150))
def test_equals_brute_force(seed, unseeded):
    frame, options = random_case(seed)
    oracle = Oracle(posed(frame, **options), frame)
    for top in (1, 12):
        oracle.check(top)


@pytest.mark.parametrize("seed", range(150, 180))
def test_equals_brute_force_from_the_beam(seed):
    frame, options = random_case(seed)
    oracle = Oracle(posed(frame, **options), frame)
    for top in (1, 5):
        oracle.check(top)


@pytest.mark.parametrize("seed", range(10))
def test_a_long_list_holds_every_set_of_rows(seed):
    frame, options = random_case(seed)
    Oracle(posed(frame, **options | {"depth": 1 + seed % 2, "max_values": 2}), frame).check(10_000)
