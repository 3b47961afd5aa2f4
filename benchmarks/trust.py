"""How far the default findings can be trusted: held-out R², false findings, and planted subgroups.

python -m benchmarks.trust DATA_FOLDER [--runs 200] [--parts r2 noise power planted]
"""

import argparse
from pathlib import Path

import numpy as np

import striate
from benchmarks.tasks import load_task
from benchmarks.timing import print_table

NOISE_ROWS = (200, 2_000, 20_000)


def noise_columns(random, rows):
    """Ten columns of every kind."""
    return {
        **{f"x{index}": random.random(rows) for index in range(4)},
        "skewed": random.lognormal(size=rows),
        "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        "count": random.poisson(3, rows),
        "flag": random.random(rows) < 0.3,
        "few": random.choice(list("abcd"), rows),
        "many": random.choice(list("abcdefghijklmnopqrst"), rows),
    }


def _rare(random, inside):
    target = random.random(len(inside)) < np.where(inside, 0.6, 0.02)
    target[random.integers(len(inside))] = True  # A target without any positive is refused.
    return target


# Each draws a target that differs where `inside` is true, in its spread too.
TARGETS = {
    "balanced": lambda random, inside: random.random(len(inside)) < np.where(inside, 0.95, 0.5),
    "2% positives": _rare,
    "log-normal": lambda random, inside: random.lognormal(1.5 * inside),
    "five classes": lambda random, inside: np.where(
        inside & (random.random(len(inside)) < 0.7), "a", random.choice(list("abcde"), len(inside))
    ),
}


def listed_on_noise(kind, rows, seed, planted, top=None):
    """How many subgroups the default search lists, with one planted or with none."""
    random = np.random.default_rng([seed, rows, planted])
    table = noise_columns(random, rows)
    inside = (table["x0"] > 0.4371) & np.isin(table["few"], ["a", "c"]) & planted
    table["y"] = TARGETS[kind](random, inside)
    return len(striate.find(table, "y", seed=seed, top=top or 1 + planted))


def print_rates(title, happens, runs):
    rates = [
        [kind, *(f"{np.mean([happens(kind, rows, run) for run in range(runs)]):.1%}" for rows in NOISE_ROWS)]
        for kind in TARGETS
    ]
    print_table([title, *(f"{rows:,} rows" for rows in NOISE_ROWS)], rates)


def recovers_planted(seed, rows=20_000):
    """Whether three groups of 2% each, among 30 columns of noise, all come back with the right columns."""
    random = np.random.default_rng(seed)
    table = {f"noise{index}": random.normal(size=rows) for index in range(20)}
    table |= {f"label{index}": random.choice(list("abcdefghijkl"[: 3 + index]), rows) for index in range(10)}
    a, b, c, d = random.random((4, rows))
    e, f = random.choice(list("abcdefg"), rows), random.normal(size=rows)
    groups = {
        ("a", "b"): (a > 0.8586) & (b < 0.1414),
        ("c", "d"): (c > 0.3127) & (c < 0.4127) & (d > 0.8),
        ("e", "f"): (e == "c") & (f > 1.0803),
    }
    rates = np.where(np.any(list(groups.values()), axis=0), 0.6, 0.1)
    table |= {"a": a, "b": b, "c": c, "d": d, "e": e, "f": f, "y": random.random(rows) < rates}
    masks = {
        tuple(found.rule.columns): found.rule.mask(table) for found in striate.find(table, "y", seed=seed)
    }
    return all(
        names in masks and (masks[names] & group).sum() >= 0.9 * (masks[names] | group).sum()
        for names, group in groups.items()
    )


def held_out_r2(task):
    """Of a least-squares fit on the rules found on the even rows, tested on the odd rows."""
    frame = task.frame
    found = striate.find(frame.iloc[::2], task.target, positive=task.positive)
    target = frame[task.target] if task.positive is None else frame[task.target] == task.positive
    target = target.to_numpy(float)
    design = np.column_stack([np.ones(len(frame)), *(subgroup.rule.mask(frame) for subgroup in found)])
    fit = np.linalg.lstsq(design[::2], target[::2])[0]
    return 1 - np.mean((target[1::2] - design[1::2] @ fit) ** 2) / target[1::2].var()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--parts", nargs="+", default=["r2", "noise", "power", "planted"])
    arguments = parser.parse_args()
    runs = arguments.runs
    if "r2" in arguments.parts:
        names = ["adult", "bank", "bike", "flights"]
        print_table(
            ["", *names],
            [["R²", *(f"{held_out_r2(load_task(name, arguments.folder)):.3f}" for name in names)]],
        )
    if "noise" in arguments.parts:
        print_rates("noise: runs that list anything", lambda *run: listed_on_noise(*run, False) > 0, runs)
        print_rates(
            "one planted: runs that list a second", lambda *run: listed_on_noise(*run, True) > 1, runs
        )
    if "power" in arguments.parts:
        print_rates("one planted: runs that list a first", lambda *run: listed_on_noise(*run, True, 1), runs)
    if "planted" in arguments.parts:
        print(
            f"All three planted subgroups came back for {sum(map(recovers_planted, range(20)))} of 20 seeds."
        )


if __name__ == "__main__":
    main()
