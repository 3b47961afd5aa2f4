"""Time Striate's subgroup search beside SubDisc's and pysubgroup's, and compare the best rule of each."""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.environments import run_peer
from benchmarks.tasks import ORDINARY_NAMES, PLAIN_SEARCH, TASK_NAMES, Task, load_task
from benchmarks.timing import best_time, print_table

PEERS = {"subdisc": "SubDisc", "pysubgroup": "pysubgroup"}

METHOD = """\
Best of three warm runs, on {cores} cores. Striate's times start from the DataFrame and include encoding;
a peer's time is its search alone. Qualities are recomputed from the rows that each rule selects."""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    best_quality: float


@dataclass(frozen=True)
class Comparison:
    """Everything measured on one task."""

    task_name: str
    plain: Outcome
    default_seconds: float
    peers: dict[str, Outcome]


def measure_peer(peer: str, task: Task, folder: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "outcome.npz"
        run_peer(peer, task.name, folder.resolve(), output)
        with np.load(output) as saved:
            return Outcome(float(saved["seconds"]), max(map(task.quality, saved["masks"])))


def measure_striate(task: Task) -> tuple[Outcome, float]:
    """The outcome of the plain search, and the seconds of the default one."""
    import striate

    question = {"target": task.target, "positive": task.positive}
    seconds, found = best_time(
        lambda: striate.find(task.frame, **question, measure=task.measure, **PLAIN_SEARCH)
    )
    default_seconds, _ = best_time(lambda: striate.find(task.frame, **question))
    best_quality = max(task.quality(subgroup.rule.mask(task.frame)) for subgroup in found)
    return Outcome(seconds, best_quality), default_seconds


def compare(task_name: str, peers: list[str], folder: Path) -> Comparison:
    print(f"Timing {task_name}", file=sys.stderr)
    task = load_task(task_name, folder)
    plain, default_seconds = measure_striate(task)
    outcomes = {peer: measure_peer(peer, task, folder) for peer in peers}
    return Comparison(task_name, plain, default_seconds, outcomes)


def figure_row(label: str, figures: list[float], style: str) -> list[str]:
    """A figure for each task, then their geometric mean."""
    return [label, *map(style.format, [*figures, geometric_mean(figures)])]


def peer_rows(peer: str, comparisons: list[Comparison]) -> list[list[str]]:
    name = PEERS[peer]
    outcomes = [each.peers[peer] for each in comparisons]
    speedups = [each.peers[peer].seconds / each.plain.seconds for each in comparisons]
    defaults = [each.peers[peer].seconds / each.default_seconds for each in comparisons]
    quality_ratios = [each.plain.best_quality / each.peers[peer].best_quality for each in comparisons]
    return [
        figure_row(f"{name}, s", [outcome.seconds for outcome in outcomes], "{:.3f}"),
        figure_row(f"{name}, best quality", [outcome.best_quality for outcome in outcomes], "{:#.5g}"),
        figure_row(f"time, {name} / Striate default", defaults, "{:.1f}×"),
        figure_row(f"time, {name} / Striate plain", speedups, "{:.1f}×"),
        figure_row(f"best quality, Striate plain / {name}", quality_ratios, "{:.2%}"),
    ]


def print_report(comparisons: list[Comparison], peers: list[str]) -> None:
    rows = [
        figure_row("Striate default, s", [each.default_seconds for each in comparisons], "{:.3f}"),
        figure_row("Striate plain, s", [each.plain.seconds for each in comparisons], "{:.3f}"),
        figure_row(
            "Striate plain, best quality", [each.plain.best_quality for each in comparisons], "{:#.5g}"
        ),
        *(row for peer in peers for row in peer_rows(peer, comparisons)),
    ]
    print_table(["", *(each.task_name for each in comparisons), "geometric mean"], rows)
    print()
    print(METHOD.format(cores=os.cpu_count()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.subgroup_peers", description=__doc__)
    parser.add_argument("data_folder", type=Path, help="the folder with the tasks' Parquet files")
    parser.add_argument(
        "--tasks",
        nargs="+",
        choices=[*TASK_NAMES, *ORDINARY_NAMES, "coarse"],
        default=TASK_NAMES + ORDINARY_NAMES,
    )
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS), help="name none to time Striate alone"
    )
    arguments = parser.parse_args()
    comparisons = [compare(name, arguments.peers, arguments.data_folder) for name in arguments.tasks]
    print_report(comparisons, arguments.peers)


if __name__ == "__main__":
    main()
