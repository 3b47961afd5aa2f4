"""Time SubDisc's search alone on one task. Arguments: the task, the data folder, the .npz file to write."""

import math
import os
import sys
from typing import Any

import jpype
import numpy as np
import pandas as pd
import pysubdisc
from numpy.typing import NDArray
from pysubdisc.java import ensureJVMStarted

from benchmarks.tasks import PLAIN_SEARCH, Task, load_task
from benchmarks.timing import best_time


def java_table(frame: pd.DataFrame) -> Any:
    """SubDisc's table. `pysubdisc.loadDataFrame` copies cell by cell, which takes a minute on covertype."""
    ensureJVMStarted()
    subdisc = jpype.JPackage("nl").liacs.subdisc
    table = subdisc.Table(jpype.JClass("java.io.File")("frame"), *frame.shape)
    for position, (name, values) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(values):
            # SubDisc crashes or hangs on missing text.
            kind, cells = "NOMINAL", jpype.JString[:](values.fillna("missing").tolist())
        elif values.isin([0, 1]).all():
            # As flags, covertype's 0/1 columns are searched over twice as fast, with the same best rule.
            kind, cells = "BINARY", jpype.JBoolean[:](values.to_numpy(dtype=bool))
        else:
            kind, cells = (
                "NUMERIC",
                jpype.JFloat[:](values.fillna(values.min() - 1).to_numpy(dtype=np.float32)),
            )
        column = subdisc.Column(name, name, getattr(subdisc.AttributeType, kind), position, len(frame))
        column.setData(cells)
        table.getColumns().add(column)
    table.update()
    return table


def plain_search(task: Task) -> Any:
    """SubDisc's nearest match to the plain search, ready to run."""
    if task.positive is None:
        search = pysubdisc.singleNumericTarget(java_table(task.frame), task.target)
        search.qualityMeasure = "Z_SCORE"
    else:
        table = java_table(task.frame.astype({task.target: str}))
        search = pysubdisc.singleNominalTarget(table, task.target, str(task.positive))
        search.qualityMeasure = "WRACC"
    search.qualityMeasureMinimum = 0
    search.searchStrategy = "BEAM"
    search.searchStrategyWidth = PLAIN_SEARCH["width"]
    search.searchDepth = PLAIN_SEARCH["depth"]
    search.maximumSubgroups = PLAIN_SEARCH["top"]
    search.minimumCoverage = math.ceil(PLAIN_SEARCH["min_size"] * len(task.frame))
    search.numericStrategy = "NUMERIC_BEST"
    search.nominalSets = True
    search.filterSubgroups = False
    search.nrThreads = os.cpu_count()
    return search


def member_mask(subgroup: Any, row_count: int) -> NDArray[np.bool_]:
    """The subgroup's rows, from a Java BitSet, whose bytes end at its last member."""
    mask = np.zeros(row_count, dtype=bool)
    packed = np.frombuffer(bytes(subgroup.getMembers().toByteArray()), dtype=np.uint8)
    mask[np.flatnonzero(np.unpackbits(packed, bitorder="little"))] = True
    return mask


def main(task_name: str, folder: str, output: str) -> None:
    task = load_task(task_name, folder)
    search = plain_search(task)
    seconds, _ = best_time(lambda: search.run(verbose=False))
    # The public getSubgroupMembers makes one Java call for each row.
    masks = [member_mask(subgroup, len(task.frame)) for subgroup in search._sd.getResult()]
    np.savez(output, seconds=seconds, masks=masks)


if __name__ == "__main__":
    main(*sys.argv[1:])
