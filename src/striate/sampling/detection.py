"""Finding out from a table's columns which rows may belong together.

A grouping can mislead a search only if some columns in use are alike within its groups. That is decided
here. Whether the target is alike within them too is measured in `correlation.py`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.data import buffers
from striate.data.column import CODE_COUNT, ColumnType
from striate.data.storage import CALENDAR
from striate.data.table import Block, Table
from striate.runtime.draws import sample_rows
from striate.runtime.kernel import lean_kernel
from striate.sampling.groupings import (
    MISSING,
    WRITTEN_TIME,
    Grouping,
    hash_order,
    joined_keys,
    mixed_keys,
    ranked,
    sort_keys,
    time_keys,
)

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|ids|key|no|nr|num|number|uuid|guid)$|^id[\W_]|^(customer|client|user|account|member|patient|subject"
    r"|person|participant|respondent|employee|student|household|device|machine|session|shop|store|school)s?$"
    r"|(customer|cust|client|user|account|patient|subject|store|device)id$)|[a-z](Id|ID)$"
)
_TIME_NAME = re.compile(r"date|day|week|month|year|period|^(t|dt|time|step)$", re.IGNORECASE)
_ORIGIN_NAME = re.compile(
    r"birth|born|(?<![a-z])dob|sign(ed)?.?up|join|hire|regist|enrol|since|built|founded", re.IGNORECASE
)
_PEEKED_VALUES = 32
_MIN_AGES, _MAX_RISES = 4, 0.02
_PROBED_START, _WHOLE_ROWS, _SAMPLE_ROWS, _COMPARED_ROWS = 1 << 20, 1 << 16, 1 << 15, 1 << 12
_MAX_COLUMNS, _MAX_IDS, _SEEDS, _MAX_KEY_STEPS = 64, 16, 3, 5
_MIN_GROUPS, _MIN_TIMES, _RUNS = 20, 30, 32
_FIXED = 0.9  # Cohen's kappa, from which a column counts as fixed within groups.
_OTHER_OUTCOMES = 0.02
_CLEAR_Z, _PAIRS_OF_A_GROUP = 5.0, 12
_CODES = np.arange(CODE_COUNT)


@dataclass(frozen=True)
class Probe:
    """Some rows' values and outcomes. The first `in_use` columns can be in rules.

    `keys` is (columns, rows), and ranks each value among its column's `levels`, which are `sort_keys` or codes.
    """

    types: Sequence[ColumnType]
    in_use: int
    keys: Array
    levels: Sequence[Array]
    outcomes: Floats
    rows: int  # Of the whole table.
    times: Sequence[int]  # The columns that tell the time.

    @classmethod
    def of(cls, rows: Rows, targets: Sequence[str]) -> Probe:
        """From the table's first million rows, so that a huge table is not read again."""
        table = rows.table
        # Columns that Striate derives from another one, such as a date's weekday, are no evidence.
        columns = [column for column in table.columns if not column.derivation][:_MAX_COLUMNS]
        names = {column.name for column in columns}
        others = [
            own
            for name, own in table.types.items()
            if own and name not in (*names, *targets) and _may_be_id(own, table)
        ]
        others = sorted(others, key=lambda own: not _ID_NAME.search(own.name))[:_MAX_IDS]
        types = [column.type for column in columns]
        times = {own.name for own in (*types, *others) if _is_chosen(own, table) and tells_time(own, table)}
        types += [own for own in others if own.name in times or not _is_unique(own.name, table)]
        slots = {
            column.name: table.slots[table.index_of(column.name)]
            for column in columns
            if column.distinct is not None
            or not (column.type.has_edges or column.has_other or column.name in times)
        }
        unread = [own for own in types if own.name not in slots]
        size = table.rows if table.rows <= _WHOLE_ROWS else _SAMPLE_ROWS
        numbers = sample_rows(min(table.rows, _PROBED_START), size, table.options.seed)

        def take(shard: RowBlock) -> list[list[Array]]:
            indices = shard.block.own_rows(numbers)
            if not len(indices := indices[shard.is_active[indices]]):
                return []
            keys = {name: shard.block.codes[slot].take(indices) for name, slot in slots.items()}
            readers = [time_keys if own.name in times else sort_keys for own in unread]
            read = shard.block.for_each(unread, lambda index, values: readers[index](values.at(indices)))
            keys |= {own.name: values for own, values in zip(unread, read, strict=True)}
            outcomes = shard.outcomes[indices] if len(shard.outcomes) else np.zeros((len(indices), 0))
            return [[outcomes, *(keys[own.name] for own in types)]]

        taken = rows.shards.reduce(take) or [[np.zeros((0, 0)), *np.zeros((len(types), 0), np.int64)]]
        outcomes, *values = map(np.concatenate, zip(*taken, strict=True))
        # Sixteen bits hold every rank, and NumPy sorts those by radix.
        keys, levels = np.empty((len(types), len(outcomes)), np.uint16), []
        for index, own in enumerate(values):
            level, keys[index] = (_CODES, own) if own.dtype == np.uint8 else ranked(own)
            levels.append(level)
        # An order that depends on the rows' content alone.
        order = hash_order(joined_keys([mixed_keys(keys), *outcomes.T.view(np.int64)[:1]]))
        at = [index for index, own in enumerate(types) if own.name in times]
        return cls(types, len(columns), _taken(keys, order), levels, outcomes[order], rows.count, at)

    @cached_property
    def repeats(self) -> list[tuple[int, int]]:
        """For each column, the count of its different values, and of those that repeat."""
        return [(int(np.count_nonzero(counts)), int(np.count_nonzero(counts > 1))) for counts in self._counts]

    @cached_property
    def _counts(self) -> list[Integers]:
        counts = [np.zeros(len(own), np.int64) for own in self.levels]
        for keys, own in zip(self.keys, counts, strict=True):
            _count(keys, own)
        return counts

    def run(self, index: int) -> Array:
        """The keys of the rows that have a value in that column. Of many, those in a run of its values."""
        if index not in self._runs:
            counts, low = self._counts[index], self._first_present(index)
            self._runs[index] = _taken(self.keys, _middle_run(self.keys[index], counts, low))
        return self._runs[index]

    @cached_property
    def _runs(self) -> dict[int, Array]:
        return {}

    def present(self, index: int) -> Integers:
        return np.flatnonzero(self.keys[index] >= self._first_present(index))

    def _first_present(self, index: int) -> int:
        return int(np.count_nonzero(self.levels[index][:1] == MISSING))

    def indices(self, grouping: Grouping) -> list[int]:
        names = [own.name for own in self.types]
        return list(map(names.index, grouping.columns))

    def groups(self, grouping: Grouping) -> Integers:
        """Each row's unit, numbered from 0."""
        return ranked(mixed_keys(self.keys[self.indices(grouping)]))[1]

    def has_one_outcome(self, grouping: Grouping) -> bool:
        """Whether nearly every row that repeats another of its group repeats its outcomes too."""
        groups = self.groups(grouping)
        firsts = np.unique(groups, return_index=True)[1]
        differing = (self.outcomes != self.outcomes[firsts[groups]]).any(axis=1).sum()
        return bool(differing <= _OTHER_OUTCOMES * (len(groups) - len(firsts)))

    def likeness(self, grouping: Grouping, values: Floats) -> float:
        """An upper bound on how much more alike the values are within groups than in the groups' next neighbours."""
        key = sorted(self.indices(grouping), key=lambda index: self.repeats[index][0])
        order = np.lexsort(self.keys[key])
        same, steps = (np.diff(self.keys[key][:, order]) == 0).all(axis=0), np.diff(values[order]) ** 2
        within, across = steps[same], steps[1:][same[:-1] & ~same[1:]]
        if len(across) < _MIN_GROUPS or not across.any():
            return 1.0
        error = np.sqrt(within.var() / len(within) + across.var() / len(across))
        return float(1 - (within.mean() - 2 * error) / across.mean())


def _middle_run(keys: Array, counts: Integers, low: int) -> Integers:
    """The rows whose keys are `low` or more. Of many, a run of the keys, which keeps groups whole."""
    ends, high = counts[low:].cumsum(), len(counts) - 1
    if len(ends) and ends[-1] > 2 * _COMPARED_ROWS:
        around = ends[-1] // 2 + np.array([-_COMPARED_ROWS, _COMPARED_ROWS - 1])
        low, high = (low + ends.searchsorted(around, "right")).tolist()
    return np.flatnonzero((keys >= low) & (keys <= high))[: 4 * _COMPARED_ROWS]


def _taken(keys: Array, rows: Integers) -> Array:
    _take(keys, rows, taken := np.empty((len(keys), len(rows)), keys.dtype))
    return taken


@lean_kernel
def _take(keys: Array, rows: Integers, taken: Array) -> None:
    """NumPy copies entries of two bytes one call at a time."""
    for index in range(len(keys)):
        for entry in range(len(rows)):
            taken[index, entry] = keys[index, np.uint64(rows[entry])]


@lean_kernel
def _count(keys: Array, counts: Integers) -> None:
    for row in range(len(keys)):
        counts[keys[row]] += 1


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def tells_time(own: ColumnType, table: Table) -> bool:
    """Dates do, also as text or as numbers like 20240331. So does a count of days or years with a row for each."""
    if own.storage in CALENDAR:
        return own.has_edges
    if own.declared or not (
        own.storage == "text" or (own.storage == "integer" and _TIME_NAME.search(own.name))
    ):
        return False
    if not (column := next((column for column in table.columns if column.name == own.name), None)):

        def peek(block: Block) -> list[Any]:
            return [] if block.index else block.read([own.name]).column(0)[:_PEEKED_VALUES].to_pylist()

        seen = [value for value in table.blocks.reduce(peek) if value]
    elif own.has_edges:
        seen = [int(end) for end in column.extremes if own.storage == "integer"]
        if seen and seen[1] - seen[0] + 1 == table.rows:
            return True
    else:
        seen = list(column.levels[:_PEEKED_VALUES])
    return 2 * sum(bool(WRITTEN_TIME.fullmatch(str(value))) for value in seen) > len(seen)


def _is_chosen(own: ColumnType, table: Table) -> bool:
    options = table.options
    return own.name in (options.columns or [own.name]) and own.name not in (options.drop_columns or ())


def _is_unique(name: str, table: Table) -> bool:
    """Whether a small table has a different id in each row, which Arrow tells far faster than keys are made."""
    if table.rows > _WHOLE_ROWS or table.set_aside.get(name) != "id":
        return False
    parts = table.blocks.reduce(lambda block: [buffers.without_views(block.read([name]).column(0))])
    return len(pa.chunked_array([chunk for part in parts for chunk in part.chunks]).unique()) == table.rows


def _may_be_id(own: ColumnType, table: Table) -> bool:
    is_spoken_for = own.name in (table.options.weights, table.options.counts)
    is_label = own.storage in ("text", "integer", *CALENDAR) or bool(_ID_NAME.search(own.name))
    return is_label and not is_spoken_for and table.set_aside.get(own.name, "id") == "id"


def unit_candidates(probe: Probe) -> Iterator[Grouping]:
    """Ids first, and then sets of columns that are fixed together, as those of a customer are."""
    repeating = [index for index, (_, groups) in enumerate(probe.repeats) if groups >= _MIN_GROUPS]
    for index in repeating:
        name = probe.types[index].name
        if _ID_NAME.search(name):
            yield Grouping((name,), is_shared=_is_shared(probe, index))
        elif index >= probe.in_use and _is_label(probe, index) and _Neighbours.of(probe, [index]).are_fixed:
            yield Grouping((name,))
    finest = sorted(range(probe.in_use), key=lambda index: -probe.repeats[index][0])
    starts = [[index] for index in finest if index in repeating][:_SEEDS]
    if (
        len(finest) > 4
    ):  # Copies of rows whose columns are all coarse show only when most columns are compared.
        starts.append(finest[3:])
    for key in starts:
        if grouping := _fixed_together(probe, key):
            yield grouping


def _is_label(probe: Probe, index: int) -> bool:
    """Whole numbers are, if they count up or all have about the same length. A distance or a price does neither."""
    if probe.types[index].storage != "integer":
        return True
    numbers = probe.levels[index][probe.levels[index] != MISSING].astype(float)
    return bool(np.ptp(numbers) < 3 * probe.repeats[index][0] or numbers.min() > numbers.max() / 100 > 100)


def named_ids(table: Table, targets: Sequence[str]) -> list[Grouping]:
    """Of a table so large that its first rows need not show any id twice."""
    if table.rows <= _PROBED_START:
        return []
    types = [
        own for name, own in table.types.items() if own and name not in targets and _may_be_id(own, table)
    ]
    return [Grouping((own.name,)) for own in types if _ID_NAME.search(own.name)]


def _fixed_together(probe: Probe, key: list[int]) -> Grouping | None:
    """Add to the key the column that it fixes best, until the key fixes others."""
    for _ in range(_MAX_KEY_STEPS):
        neighbours = _Neighbours.of(probe, key)
        if neighbours.groups < _MIN_GROUPS:
            return None
        if neighbours.are_fixed:
            # One column that fixes the others by itself names the unit, if its values are labels.
            is_label = len(key) == 1 and probe.types[key[0]].storage == "text"
            chosen = key if is_label else sorted([*key, *np.flatnonzero(neighbours.is_fixed).tolist()])
            grouping = Grouping(tuple(probe.types[index].name for index in chosen))
            return replace(grouping, are_copies=neighbours.are_copies and probe.has_one_outcome(grouping))
        kappas = np.where((neighbours.z > _CLEAR_Z / 2) & ~neighbours.is_fixed, neighbours.kappas, 0)
        if not kappas.any():
            return None
        key = [*key, int(kappas.argmax())]
    return None


@dataclass(frozen=True)
class _Neighbours:
    """How often rows that are neighbours in a key agree in each column: `within` a group, and `across` two.

    Rows across a border nearly share the key. So a column that merely follows the key, as a price follows
    a size, agrees across borders too, while a customer's age does not.
    """

    groups: int
    pairs: int
    within: Floats
    across: Floats

    @classmethod
    def of(cls, probe: Probe, key: Sequence[int]) -> _Neighbours:
        if len(key) <= _MAX_KEY_STEPS:
            run = probe.run(key[0])
            keys = _taken(run, np.lexsort(run[key[::-1]]))
        else:
            order = hash_order(joined_keys([mixed_keys(probe.keys[key])]))
            keys = _taken(probe.keys, order[: 2 * _COMPARED_ROWS])
        agree = keys[:, 1:] == keys[:, :-1]
        same = agree[key].all(axis=0)
        # Only a group's first pairs count, or the rows that share a code for no data would decide for all.
        at = np.arange(len(same))
        is_early = at - np.maximum.accumulate(np.where(same, -1, at)) <= _PAIRS_OF_A_GROUP
        used = np.packbits(agree[: probe.in_use] & is_early, axis=1)
        inside, same = np.bitwise_count(used & np.packbits(same)).sum(axis=1), same[is_early]
        pairs = int(same.sum())
        within, across = (
            inside / max(pairs, 1),
            (np.bitwise_count(used).sum(axis=1) - inside) / max(len(same) - pairs, 1),
        )
        across[[index for index in key if index < probe.in_use]] = 1
        return cls(int((same[1:] & ~same[:-1]).sum()), pairs, within, across)

    @cached_property
    def kappas(self) -> Floats:
        """0 for a column that hardly varies."""
        return np.where(self.across < 0.9, (self.within - self.across) / np.maximum(1 - self.across, 0.1), 0)

    @property
    def z(self) -> Floats:
        pooled = (self.within + self.across) / 2
        variance = pooled * (1 - pooled) * (1 / max(self.pairs, 1) + 1 / max(self.groups, 1))
        return np.asarray((self.within - self.across) / np.sqrt(np.maximum(variance, 1e-12)))

    @property
    def is_fixed(self) -> Array:
        return self.kappas >= _FIXED

    @property
    def are_fixed(self) -> bool:
        """Two columns, or one of so many values that agreement in it is telling."""
        return bool(self.is_fixed.sum() >= 2 or (self.across[self.is_fixed] < 0.1).any())

    @property
    def are_copies(self) -> bool:
        return bool((self.within >= _FIXED).all())


def time_candidates(probe: Probe) -> Iterator[Grouping]:
    """The dates that the user has not left out, and along which some other column drifts."""
    others = [index for index in range(probe.in_use) if index not in probe.times]
    for index in probe.times:
        if probe.repeats[index][0] >= _MIN_TIMES and others:
            order = np.argsort(probe.keys[index], kind="stable")
            if _is_origin(probe, index, order, others):
                continue
            runs = np.empty(len(order), np.int64)
            runs[order] = np.arange(len(order)) * min(_RUNS, len(order) // 5) // len(order)
            if any(_clusters_in(_halves(probe.keys[other]), runs) for other in others):
                yield Grouping((probe.types[index].name,), is_time=True)


def _is_origin(probe: Probe, index: int, order: Integers, others: Sequence[int]) -> bool:
    """A date of birth or of signing up describes a row, and is not when it was observed.

    Its name shows that, or an age: a number that only falls as the date rises.
    """
    if _ORIGIN_NAME.search(probe.types[index].name):
        return True
    dated = order[len(order) - len(probe.present(index)) :]
    for other in others:
        if probe.types[other].kind == "numeric" and probe.repeats[other][0] >= _MIN_AGES:
            # Rows far apart, since an age that is rounded or a little out of date blurs near ones.
            steps = np.diff(probe.keys[other, dated[:: max(len(dated) // 200, 1)]].astype(int))
            if steps.clip(0).sum() < _MAX_RISES * -steps.sum():
                return True
    return False


def _halves(keys: Array) -> Floats:
    """Whether each value is in the upper half."""
    median = np.partition(keys, len(keys) // 2)[len(keys) // 2]
    return np.asarray((keys > median) + (keys == median) / 2)


def excess_variance(values: Floats, groups: Integers) -> float:
    """How many times the variance of the groups' sums exceeds that of independent rows, less 1."""
    centred = values - values.mean()
    return float((np.bincount(groups, centred) ** 2).sum() / max((centred**2).sum(), 1e-300) - 1)


def _clusters_in(values: Floats, groups: Integers) -> bool:
    sizes = np.bincount(groups)
    return bool(
        excess_variance(values, groups) > _CLEAR_Z * np.sqrt(2.0 * (sizes @ (sizes - 1))) / len(groups) + 0.2
    )


def _is_shared(probe: Probe, index: int) -> bool:
    """Whether some column in use lies around a level of each unit's own."""
    groups = np.unique(probe.keys[index], return_inverse=True)[1]
    return any(
        _clusters_in(_halves(probe.keys[other]), groups) for other in range(probe.in_use) if other != index
    )
