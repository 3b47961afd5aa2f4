"""How well and how simply the default list explains a target, and whether planted groups come first.

python -m benchmarks.lists DATA_FOLDER [--runs 20]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import striate
from benchmarks.environments import run_peer
from benchmarks.tasks import load_task
from benchmarks.timing import print_table
from benchmarks.trust import noise_columns

TASKS = ("adult", "bank", "bike", "flights")


def terms(rule):
    """One for each bound and each listed value."""

    def of(condition):
        if hasattr(condition, "values"):
            return 1 if condition.ends else len(condition.values)
        return len({getattr(condition, "low", None), getattr(condition, "high", None)} - {None}) or 1

    return sum(map(of, rule.conditions))


def is_coherent(rule, frame, target):
    """Split by any column of its own, into values or fifths, no tenth of its rows lies beyond the overall mean."""
    inside = rule.mask(frame)
    deviations = pd.Series(target[inside] - target.mean())
    for name in rule.columns:
        values = frame[name][inside].reset_index(drop=True)
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > 5:
            values = pd.qcut(values, 5, duplicates="drop")
        parts = deviations.groupby(values, observed=True).agg(["mean", "size"])
        if ((parts["size"] >= inside.sum() / 10) & (parts["mean"] * deviations.mean() < 0)).any():
            return False
    return True


def held_out_r2(target, predictions):
    return 1 - np.mean((target[1::2] - predictions) ** 2) / target[1::2].var()


def judge(task, folder):
    """Everything is fitted on the even rows, and scored on the odd ones."""
    target, even = task.target_values(), task.frame.iloc[::2]
    rules = [subgroup.rule for subgroup in striate.find(even, task.target, positive=task.positive)]
    design = np.column_stack([np.ones(len(target)), *(rule.mask(task.frame) for rule in rules)])
    fit = np.linalg.lstsq(design[::2], target[::2])[0]
    with tempfile.TemporaryDirectory() as scratch:
        run_peer("imodels", task.name, folder.resolve(), output := Path(scratch) / "predictions.npz")
        with np.load(output) as peers:
            others = [f"{held_out_r2(target, peers[name]):.3f}" for name in ("figs", "tree")]
    incoherent = sum(not is_coherent(rule, even, target[::2]) for rule in rules)
    return [
        task.name,
        f"{held_out_r2(target, design[1::2] @ fit):.3f}",
        str(sum(map(terms, rules))),
        str(incoherent),
        *others,
    ]


def small_and_strong(random, rows=20_000):
    table = noise_columns(random, rows) | {
        "seg": random.choice(list("abcdefghijklmno"), rows),
        "d": random.integers(0, 30, rows),
    }
    inside = (table["seg"] == "a") & (table["d"] == 7)
    return table | {"y": random.random(rows) < np.where(inside, 0.95, 0.05)}, [inside]


def only_together(random, rows=5_000):
    table = {f"noise{index}": random.normal(size=rows) for index in range(20)}
    a, b = random.random((2, rows)) < 0.5
    return table | {"a": a, "b": b, "y": a ^ b}, [a & ~b, b & ~a]


PLANTED = {"44 of 20,000 rows": small_and_strong, "a XOR b": only_together}


def comes_first(kind, seed):
    """Whether the list starts with exactly the planted groups."""
    table, groups = PLANTED[kind](np.random.default_rng(seed))
    first = striate.find(table, "y", seed=seed)[: len(groups)]
    return {subgroup.rule.mask(table).tobytes() for subgroup in first} == {own.tobytes() for own in groups}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    runs = range(arguments.runs)
    print_table(
        ["planted", "runs in which it comes first"],
        [[kind, f"{sum(comes_first(kind, run) for run in runs)} of {len(runs)}"] for kind in PLANTED],
    )
    print_table(
        ["", "R²", "terms", "incoherent rules", "FIGS, ten splits", "tree, ten splits"],
        [judge(load_task(name, arguments.folder), arguments.folder) for name in TASKS],
    )


if __name__ == "__main__":
    main()
