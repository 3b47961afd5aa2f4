"""Every verb, measure and binning, through each interface, on tables of every shape, beside its floor.

python -m benchmarks.everything [--shapes small tall ...] [--jobs find select ...]

The floor is the cells that a job must touch, times the counting kernel's best cost for one cell. Encoding
touches each cell once. A search touches them once more for each depth of each subgroup that it looks for,
and a stepwise selection for each step. All-pairs work touches each row once for each pair of columns.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet

import striate
from benchmarks.shapes import SHAPES, TARGETS, generate
from benchmarks.tasks import PLAIN_SEARCH
from benchmarks.timing import best_time, print_table
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import Rows
from striate.data.verb import running
from striate.options.workbench import WorkbenchOptions
from striate.runtime.threads import using_threads
from striate.sklearn import FlexiDiscretizer, StripeSelector, SubgroupFeatures
from striate.workbench.handler import Handler
from striate.workbench.verbs import start

# With one planted subgroup, a default search looks for two, at three depths.
ENCODE, ONE_PASS, PLAIN, DEFAULT, FIVE_STEPS = 1, 2, 4, 7, 6
BINNINGS = ("flexi", "flexi-total", "equal-frequency", "equal-width", "mdl", "mdl-histogram", "ipd", "roc")
MEASURES = {
    "contrast": "yes",
    "wracc": "yes",
    "zscore": "amount",
    "kl": "class",
    "hellinger": "class",
    "quadratic": "amount",
}


class Job(NamedTuple):
    """`passes` over all cells are the least that it needs; None for all-pairs work."""

    work: Callable[[], object]
    passes: int | None


def jobs_on(table, path):
    frame = table.to_pandas()
    features = frame.drop(columns=list(TARGETS))

    def python(verb, **options):
        return lambda: getattr(striate, verb)(frame, drop_columns=TARGETS, **options)

    def command(*words):
        line = [sys.executable, "-m", "striate", words[0], path, *words[1:], "--drop-columns", *TARGETS]
        return lambda: subprocess.run(line, check=True, capture_output=True)

    def workbench(*requests):
        def work():
            options = WorkbenchOptions(drop_columns=TARGETS)
            with running(options):
                handler = Handler(*start(frame, options))
            with_errors = [reply for reply in map(handler.handle, requests) if "error" in reply]
            assert not with_errors, with_errors

        return work

    return {
        "read_table": Job(python("read_table"), ENCODE),
        "find, plain": Job(python("find", target="yes", measure="wracc", **PLAIN_SEARCH), PLAIN),
        **{
            f"find, {name}": Job(python("find", target=target, measure=name), DEFAULT)
            for name, target in MEASURES.items()
        },
        "find, per": Job(python("find", target="yes", per="second"), DEFAULT),
        "find, event": Job(python("find", target="second", event="yes"), DEFAULT),
        "find, slope": Job(python("find", target="amount", slope="second"), DEFAULT),
        "find, prediction": Job(python("find", target="yes", prediction="first"), DEFAULT),
        "compare": Job(python("compare", by="yes", target="amount"), DEFAULT),
        "check": Job(python("check", rules=["first > 0.7 and second < 0.4"], target="yes"), ONE_PASS),
        "find, flexi": Job(python("find", target="yes", binning="flexi"), DEFAULT),
        **{
            f"discretize, {name}": Job(python("discretize", target="yes", binning=name), ONE_PASS)
            for name in BINNINGS
        },
        "stripes": Job(python("stripes", focus="first"), ONE_PASS),
        "associations": Job(python("associations"), None),
        "select": Job(python("select", k=5), None),
        "select, target": Job(python("select", target="yes", k=5, diagnose=False), FIVE_STEPS),
        "command find": Job(command("find", "--target", "yes"), DEFAULT),
        "command compare": Job(command("compare", "--by", "yes", "--target", "amount"), DEFAULT),
        "command discretize": Job(command("discretize", "--target", "yes"), ONE_PASS),
        "command select": Job(command("select", "--k", "5"), None),
        "FlexiDiscretizer": Job(
            lambda: FlexiDiscretizer().fit_transform(features.select_dtypes("number"), frame["yes"]),
            ONE_PASS + 1,
        ),
        "SubgroupFeatures": Job(lambda: SubgroupFeatures().fit_transform(features, frame["yes"]), 31),
        "StripeSelector": Job(lambda: StripeSelector(5).fit_transform(features, frame["yes"]), FIVE_STEPS),
        "workbench, first view": Job(workbench({"ask": "overview"}, {"ask": "stripes"}), ONE_PASS),
    }


def seconds_per_cell():
    """The counting kernel on all threads, on columns that cannot be bundled."""
    table = striate.read_table(
        {f"c{index}": np.random.default_rng(index).random(500_000) for index in range(32)}
    )
    values = np.ones((table.rows, 1))
    with using_threads(None):
        seconds, _ = best_time(
            lambda: HistogramBuilder.of(Rows.of(table), Statistics(np.ones(1), lambda shard: values)).root, 10
        )
    return seconds / (table.rows * len(table.columns))


def timed(work):
    """The better of two runs, or one if it is long. Kernels are warm from the small table."""
    seconds = []
    while len(seconds) < 2 and sum(seconds) < 1:
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--jobs", nargs="+", default=[""], help="the starts of the jobs' names")
    arguments = parser.parse_args()
    cell_cost, lines = seconds_per_cell(), {}
    with tempfile.TemporaryDirectory() as folder:
        for shape in [None, *arguments.shapes]:
            rows, columns, *rest = SHAPES[shape or "small"]
            table, path = generate(rows, columns, *rest), Path(folder) / "table.parquet"
            pyarrow.parquet.write_table(table, path)
            for name, job in jobs_on(table, path).items():
                if not name.startswith(tuple(arguments.jobs)):
                    continue
                floor = cell_cost * rows * columns * (job.passes or 1 + (columns - 1) / 2)
                try:
                    seconds = timed(job.work)
                    figure = f"{seconds * 1e3:,.0f} ({seconds / floor:,.0f}×)"
                except striate.StriateError:
                    figure = "refused"
                if shape:
                    lines.setdefault(name, []).append(figure)
                    print(shape, name, figure, file=sys.stderr)
    print(f"Milliseconds, and the multiple of the floor at {cell_cost * 1e9:.2f} ns a cell.\n")
    print_table(["", *arguments.shapes], [[name, *figures] for name, figures in lines.items()])


if __name__ == "__main__":
    main()
