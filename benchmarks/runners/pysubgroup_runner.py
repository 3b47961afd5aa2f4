"""Time pysubgroup's search alone on one task. Arguments: the task, the data folder, the .npz to write."""

import math
import sys

import numpy as np
import pandas as pd
import pysubgroup as ps

from benchmarks.tasks import PLAIN_SEARCH, Task, load_task
from benchmarks.timing import best_time


def plain_search(task: Task) -> ps.SubgroupDiscoveryTask:
    """pysubgroup's nearest match to the plain search, with text coded as integers, which is much faster."""
    columns = task.frame.drop(columns=task.target)
    numbers = columns.select_dtypes(include="number")
    codes = {name: pd.factorize(text)[0] for name, text in columns.select_dtypes(exclude="number").items()}
    selectors = ps.create_selectors(numbers, nbins=8, intervals_only=False)
    selectors += [ps.EqualitySelector(name, code) for name in codes for code in np.unique(codes[name])]
    values = task.target_values()
    if task.positive is None:
        target, measure = ps.NumericTarget(task.target), ps.StandardQFNumeric(0.5)
    else:
        values = values.astype(bool)
        target, measure = ps.BinaryTarget(task.target, True), ps.WRAccQF()
    return ps.SubgroupDiscoveryTask(
        numbers.assign(**codes, **{task.target: values}),
        target,
        selectors,
        measure,
        result_set_size=PLAIN_SEARCH["top"],
        depth=PLAIN_SEARCH["depth"],
        constraints=[ps.MinSupportConstraint(math.ceil(PLAIN_SEARCH["min_size"] * len(task.frame)))],
    )


def main(task_name: str, folder: str, output: str) -> None:
    search = plain_search(load_task(task_name, folder))
    seconds, found = best_time(lambda: ps.BeamSearch(beam_width=PLAIN_SEARCH["width"]).execute(search))
    masks = [rule.covers(search.data) for _, rule in found.to_descriptions()]
    np.savez(output, seconds=seconds, masks=masks)


if __name__ == "__main__":
    main(*sys.argv[1:])
