"""Whether a selection turns on some rows.

Fewer rows change any selection: weak columns lose their significance, and near equals swap places. So a change
counts only if it does not also come about without as many random rows.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from itertools import count

import numpy as np

from striate.dependence.analysis import Analysis
from striate.dependence.distortions import Distortion
from striate.dependence.statistics import Tables
from striate.dependence.stepwise import Step, changes
from striate.runtime.progress import report

# Draws end early if the first few change nothing.
_FEW_DRAWS, _DRAWS = 2, 6

type Chooser = Callable[[Analysis], Sequence[Step]]


def decisive(
    found: Sequence[Distortion],
    analysis: Analysis,
    steps: Sequence[Step],
    target: str | None,
    choose: Chooser,
) -> list[Distortion]:
    """The distortions on which the `steps` turn, with the columns that would enter and leave because of them.

    `choose` selects again among fewer rows, some of whose columns may no longer vary.
    """
    kept = []
    for done, one in enumerate(found):
        report("Selecting without a distortion", done, len(found))
        rest = analysis.dropping(one.rule)
        after = choose(rest) if target in (None, *rest.table.names) else []
        enter, leave = changes(_columns(steps), _columns(after))
        owed = (
            _owed(leave, one, analysis, rest, target) if target else _false_stand_ins(leave, one, steps, rest)
        )
        evidence = set(one.columns) & {*enter, *owed}
        if own := _own_changes(really_changed(steps, after), evidence, _draws(one, analysis, steps, choose)):
            kept.append(
                replace(
                    one,
                    enter=tuple(name for name in enter if name in own),
                    leave=tuple(name for name in leave if name in own),
                )
            )
    return kept


def _owed(
    leave: Sequence[str], distortion: Distortion, whole: Analysis, rest: Analysis, target: str
) -> list[str]:
    """The leaving columns that owed their place to the rows: most of their association with the target goes."""
    names = [name for name in leave if name in distortion.columns]
    if not names:
        return []
    before, after = _associations(whole, target), _associations(rest, target)
    return [name for name in names if after.get(name, 0) < before[name] / 2]


def _false_stand_ins(
    leave: Sequence[str], distortion: Distortion, steps: Sequence[Step], rest: Analysis
) -> list[str]:
    """The leaving columns that still vary, and that stood in for others which the rows made them resemble."""
    standing = {step.column for step in steps if not set(step.stands_in_for).isdisjoint(distortion.columns)}
    return [name for name in leave if name in standing and name in rest.table.names]


def _associations(analysis: Analysis, target: str) -> dict[str, float]:
    if target not in analysis.table.names:
        return {}
    counts = analysis.cross([analysis.table.index_of(target)])
    tables = Tables.of(
        counts, np.array([0, len(counts)]), analysis.bucket_map.offsets, g=False, pairwise=False
    )
    return dict(zip(analysis.table.names, tables.cramers_v[0].tolist(), strict=True))


def _draws(
    distortion: Distortion, analysis: Analysis, steps: Sequence[Step], choose: Chooser
) -> Iterator[set[str]]:
    """What changes without as many random rows, again and again."""
    for draw in count():
        yield really_changed(steps, choose(analysis.thinned(distortion.size / analysis.rows.count, draw)))


def _own_changes(changed: set[str], evidence: set[str], by_chance: Iterator[set[str]]) -> set[str]:
    """The changes that no draw makes, if some are `evidence` and they outnumber those of any one draw alone."""
    draws = list[set[str]]()
    while changed & evidence and len(draws) < (_DRAWS if any(draws) else _FEW_DRAWS):
        draws.append(next(by_chance))
        changed -= draws[-1]
    alone = [draw.difference(*draws[:at], *draws[at + 1 :]) for at, draw in enumerate(draws)]
    return changed if changed & evidence and len(changed) > max(map(len, alone)) else set()


def really_changed(before: Sequence[Step], after: Sequence[Step]) -> set[str]:
    """The columns that enter or leave, but for those that just take the place of their like."""
    enter, leave = map(list, changes(_columns(before), _columns(after)))
    was, now = ({step.column: step.stands_in_for for step in steps} for steps in (before, after))
    for old in leave.copy():
        if (new := next((name for name in enter if name in was[old] or old in now[name]), None)) is not None:
            enter.remove(new)
            leave.remove(old)
    return {*enter, *leave}


def _columns(steps: Sequence[Step]) -> list[str]:
    return list(dict.fromkeys(step.column for step in steps))
