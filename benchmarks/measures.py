"""The time that each measure and binning takes, and what the two approximations cost.

    python -m benchmarks.measures FOLDER [growth] [ratios] [binnings] [quadratic] [proposals] [--cpu]

FOLDER holds the public tables as Parquet files. Without the names of parts, all are run.
`--cpu` gives CPU seconds on one thread in index of wall-clock seconds on all.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import striate
from benchmarks.tasks import load_task
from benchmarks.timing import best_time, print_table
from striate.binning.methods import METHODS, resolve_for_binning
from striate.measures.problem import Problem
from striate.options.search import FindOptions
from striate.subgroups.beam import Refiner
from striate.subgroups.goal import Goal
from striate.subgroups.unsigned_proposals import EXACT_BINS, unsigned_proposer
from tests import naive_flexi

PLAIN = {"ranking": "quality", "alpha": None, "prune": False, "width": 50, "top": 50}
SETTINGS = {"default": {}, "plain": PLAIN}
TARGETS = {
    "contrast": "flag",
    "wracc": "flag",
    "zscore": "y0",
    "kl": "class",
    "hellinger": "class",
    "quadratic": ["y0", "y1"],
}


def wall_seconds(frame, target, **options):
    return best_time(partial(striate.find, frame, target, progress=False, **options))[0]


def cpu_seconds(frame, target, **options):
    """On one thread, and so nearly the same on a busy machine. The first call loads the kernels."""
    search = partial(striate.find, frame, target, progress=False, threads=1, **options)
    return min(timeit.repeat(search, timer=time.process_time, repeat=3, number=1))


def planted_table(rows, targets=2):
    """Twenty columns, and targets that all shift within the same three groups."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"x{index}": random.normal(size=rows) for index in range(15)})
    for index in range(5):
        frame[f"c{index}"] = pd.Categorical.from_codes(random.integers(0, 8, rows), list("abcdefgh"))
    groups = [
        (frame.x0 > 0.5) & (frame.x1 < 0),
        frame.c0.isin(["a", "b"]) & (frame.x2 > 0),
        frame.x3.between(1, 1.5),
    ]
    shift = np.select(groups, [1.0, -0.8, 0.6], 0)
    features = list(frame)
    for index in range(targets):
        frame[f"y{index}"] = random.normal(size=rows) + shift * (-1) ** index
    frame["flag"] = frame.y0 > 1
    frame["class"] = pd.cut(
        frame.y0, [-np.inf, -1.5, -0.8, -0.2, 0.2, 0.8, 1.5, np.inf], labels=list("ABCDEFG")
    )
    return frame, features


def growth(seconds):
    sizes, lines = (50_000, 160_000, 500_000), []
    tables = [planted_table(rows) for rows in sizes]
    for setting, options in SETTINGS.items():
        times = {
            measure: [
                seconds(frame, target, columns=features, measure=measure, **options)
                for frame, features in tables
            ]
            for measure, target in TARGETS.items()
        }
        lines += [
            [
                f"{measure}, {setting}",
                *(f"{spent:.2f}" for spent in own),
                f"{own[-1] / own[0]:.1f}",
                f"{own[-1] / times['zscore'][-1]:.1f}",
            ]
            for measure, own in times.items()
        ]
    print_table(["seconds", *(f"{rows:,} rows" for rows in sizes), "growth", "× zscore"], lines)


def ratios(folder, seconds):
    frame, lines = pd.read_parquet(folder / "covertype_93k.parquet"), []
    for setting, options in SETTINGS.items():
        base = seconds(frame, "Cover_Type", positive=2, measure="wracc", **options)
        times = [seconds(frame, "Cover_Type", measure=measure, **options) for measure in ("kl", "hellinger")]
        lines.append([setting, f"{base:.2f}", *(f"{spent:.2f} ({spent / base:.1f}×)" for spent in times)])
    print_table(["seconds on covertype_93k", "wracc", "kl", "hellinger"], lines)


def binnings(folder, seconds):
    tasks = [load_task(name, folder) for name in ("adult", "bank")]
    lines = [
        [
            binning,
            *(
                f"{seconds(task.frame, task.target, binning=binning, **options):.2f}"
                for task in tasks
                for options in SETTINGS.values()
            ),
        ]
        for binning in METHODS
    ]
    print_table(["seconds", *(f"{task.name}, {setting}" for task in tasks for setting in SETTINGS)], lines)


def quadratic(folder):
    """Against all pairs of rows, so on 4,000 rows at most."""

    def read(name):
        frame = pd.read_parquet(folder / f"{name}.parquet")
        return frame.sample(min(len(frame), 4_000), random_state=0)

    cases = [
        ("bike_hour", read("bike_hour").drop(columns="cnt"), ["casual", "registered"]),
        ("energy_efficiency", read("energy_efficiency"), ["heating_load", "cooling_load"]),
    ]
    wine, water = read("wine_quality"), read("water_quality")
    cases += [("wine_quality", wine, list(wine)[:count]) for count in (1, 2, 3, 4, 7, 10)]
    cases += [("water_quality", water, list(water)[-count:]) for count in (4, 14)]
    for count in (1, 2, 3, 4, 7, 10):
        frame, _ = planted_table(4_000, count)
        cases.append(
            ("synthetic", frame.drop(columns=["flag", "class"]), [f"y{index}" for index in range(count)])
        )
    lines = []
    for name, frame, targets in cases:
        volumes = naive_flexi.similarities(naive_flexi.ranks(frame[targets].to_numpy(), np.ones(len(frame))))

        def errors(findings, frame=frame, volumes=volumes):
            masks = np.array([finding.rule.mask(frame) for finding in findings if finding.size < len(frame)])
            shares = masks.mean(axis=1)
            signed = np.where(masks, 1 / shares[:, None], -1 / (1 - shares[:, None])) / len(frame)
            exact = (signed @ volumes * signed).sum(axis=1) * [
                naive_flexi.entropy([s, 1 - s]) for s in shares
            ]
            reported = np.array([finding.quality for finding in findings if finding.size < len(frame)])
            return np.abs(reported[exact > 1e-15] / exact[exact > 1e-15] - 1)

        search = partial(striate.find, frame, targets, measure="quadratic")
        bins = [
            bin for column in striate.discretize(frame, targets, measure="quadratic") for bin in column.bins
        ]
        found = [errors(search(**PLAIN)), errors(search(alpha=None)), errors(bins)]
        lines.append([name, str(len(targets)), *(f"{error.max():.2%}" for error in found)])
    print_table(["worst error", "targets", "top 50", "10 distinct", "FLEXI's bins"], lines)


def proposals(folder):
    """Within the 20 best first conditions: how often the proposer's best on a column is the best there is."""
    cases = [
        ("adult", "occupation", "kl", []),
        ("adult", "marital-status", "hellinger", []),
        ("covertype_93k", "Cover_Type", "kl", []),
        ("drive_2k", "class", "hellinger", []),
        ("bike_hour", ["casual", "registered"], "quadratic", ["cnt"]),
        ("bank", ["balance", "duration"], "quadratic", []),
    ]
    lines = []
    for name, target, measure, dropped in cases:
        options = FindOptions(target=target, measure=measure, drop_columns=dropped)
        posed, kind = resolve_for_binning(folder / f"{name}.parquet", options, ())
        problem = Problem.of(posed, kind.fit(posed))
        shares = _shares_of_best(problem, Goal.of(problem, options))
        cells = [
            f"{np.mean(np.array(own) > 1 - 1e-9):.1%} of {len(own):,}, worst {min(own):.1%}" if own else "–"
            for own in shares
        ]
        lines.append([f"{name}, {measure}", *cells])
    print_table(["exact", f"intervals, over {EXACT_BINS} micro bins", "value sets, 4 to 16 values"], lines)


def _shares_of_best(problem, goal):
    table, whole, intervals, sets = problem.table, problem.builder.whole, [], []
    parents = [
        hit.pattern for hit, _ in zip(Refiner(problem, goal).refinements([()]), range(20), strict=False)
    ]

    def scores(sums, max_rows):
        return problem.measure.score(sums, whole) * (sums.rows >= goal.min_rows) * (sums.rows < max_rows)

    for batch, histograms in problem.builder.histograms(parents):
        found = unsigned_proposer(problem, goal, with_ordered=True)(batch, histograms)
        for parent, index in np.ndindex(len(batch), len(table.columns)):
            bins = histograms[parent, table.offsets[index] : table.offsets[index + 1] - 1]
            bins, column = bins[bins.rows > 0], table.columns[index]
            if column.is_ordered and len(bins) > EXACT_BINS:
                starts, stops = np.triu_indices(len(bins) + 1, 1)
                rivals = bins.prefixes()[stops] - bins.prefixes()[starts]
            elif not column.is_ordered and 4 <= len(bins) <= 16:
                subsets = np.arange(1 << len(bins))[:, None] >> np.arange(len(bins)) & 1
                listed = np.minimum(subsets.sum(axis=1), len(bins) - subsets.sum(axis=1))
                rivals = bins.holding(subsets[listed <= goal.options.max_values] @ bins.lanes)
            else:
                continue
            own = found.sums[(found.parents == parent) & (found.columns == index)]
            if best := scores(rivals, bins.rows.sum()).max():
                reached = scores(own, bins.rows.sum()).max(initial=0)
                (intervals if column.is_ordered else sets).append(min(reached / best, 1))
    return intervals, sets


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part")
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    folder, seconds = arguments.folder, cpu_seconds if arguments.cpu else wall_seconds
    parts = {
        "growth": partial(growth, seconds),
        "ratios": partial(ratios, folder, seconds),
        "binnings": partial(binnings, folder, seconds),
        "quadratic": partial(quadratic, folder),
        "proposals": partial(proposals, folder),
    }
    for name in arguments.parts or parts:
        parts[name]()
        print(flush=True)


if __name__ == "__main__":
    main()
