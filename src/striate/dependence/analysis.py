"""A table in buckets, with some rows switched off: what stripes, associations and selection all look at."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from striate.arrays import Array, Floats
from striate.counting.contingency import BucketMap, cross, effective_unit
from striate.counting.rows import Rows, outside, rule_sizes
from striate.data.column import CODE_COUNT
from striate.data.derived import with_derived
from striate.data.filters import RowFilter, filters_on
from striate.data.preparing import prepare
from striate.data.storage import from_number
from striate.data.table import Table
from striate.dependence.buckets import Edit, Partition, default_partition, describe
from striate.dependence.edits import apply_edit
from striate.dependence.recounting import Active, Recounter
from striate.dependence.units import unit_loadings, unit_of
from striate.errors import StriateError
from striate.options.selection import MAX_BUCKETS, USUAL_BUCKETS
from striate.options.table import TableOptions
from striate.rules.conditions import Condition, Interval, ValueSet, store_value
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, Selector
from striate.runtime.draws import uniform
from striate.runtime.progress import report
from striate.runtime.threads import parallel_map, thread_count
from striate.sampling.groupings import Grouping
from striate.sampling.order import row_numbers
from striate.wording import count_of
lazy from striate.binning.discretize import discretize


@dataclass(frozen=True, eq=False)
class Analysis:
    """A table with buckets for each column, and the rules of the rows that are switched `off`.

    Each change gives a new one, which shares the codes. `partitions` and `defaults` are in the table's order.
    `grouping` tells which rows belong together when columns are compared with each other. `thinning` is a share
    of the rows that is left out at random, and the number of that draw.
    """

    table: Table
    partitions: tuple[Partition, ...]
    defaults: tuple[Partition, ...]
    max_buckets: int
    bucket_rows: int | None
    off: tuple[RowFilter, ...] = ()
    grouping: Grouping | None = None
    thinning: tuple[float, int] | None = None

    @classmethod
    def of(cls, table: Table, buckets: int = USUAL_BUCKETS, bucket_rows: int | None = None) -> Analysis:
        """With default buckets: at most so many, holding `bucket_rows` rows on average."""
        partitions = _default_partitions(Rows.of(table), range(len(table.columns)), buckets, bucket_rows)
        return cls(table, partitions, partitions, buckets, bucket_rows)

    def with_unit(self) -> Analysis:
        """Having found out which rows belong together, as far as the columns tell without a target."""
        return replace(self, grouping=unit_of(self.rows))

    def with_derived(self, target: str) -> Analysis:
        """With the parts of dates, and with tags in place of their columns. Edited columns stay as they are."""
        fixed = {target, *(edit["column"] for edit in self.edits)}
        marked = [
            replace(column, type=column.type._replace(declared=True)) if column.name in fixed else column
            for column in self.table.columns
        ]
        if (table := with_derived(plain := replace(self.table, columns=marked))) is plain:
            return self
        kept = [self.table.index_of(column.name) for column in table.columns if not column.derivation]
        added = range(len(kept), len(table.columns))
        new = _default_partitions(Rows.of(table), added, self.max_buckets, self.bucket_rows)
        return replace(
            self,
            table=replace(
                table, columns=[*(self.table.columns[at] for at in kept), *table.columns[len(kept) :]]
            ),
            partitions=(*(self.partitions[index] for index in kept), *new),
            defaults=(*(self.defaults[index] for index in kept), *new),
        )

    def partition(self, name: object) -> Partition:
        return self.partitions[self.table.index_of(name)]

    def edited(self, edits: Iterable[Edit]) -> Analysis:
        """After the edits, in order. Only a boundary that is not yet an edge makes a column be read again."""
        table, partitions = self.table, list(self.partitions)

        def recoded() -> Table:
            pairs = zip(partitions, table.columns, strict=True)
            changed = [partition.column for partition, column in pairs if partition.column is not column]
            return table.recoded(changed) if changed else table

        def code_counts(index: int) -> Floats:
            return _bin_weights(Rows.of(recoded()), index)[:-1]

        for edit in edits:
            if not isinstance(edit, Mapping) or "column" not in edit:
                raise StriateError(f"{str(edit)[:200]} is not an edit. One has a 'column' and an 'op'.")
            # Saved buckets may meet rows among which their column has nothing to tell apart.
            if str(edit["column"]) in table.set_aside and edit.get("op") == "set" and not edit.get("deleted"):
                continue
            index = table.index_of(edit["column"])
            if edit.get("op") == "reset":
                edit = self.defaults[index].to_edit()
            partitions[index] = apply_edit(partitions[index], edit, partial(code_counts, index))
        return replace(self, table=recoded(), partitions=tuple(partitions))

    @property
    def edits(self) -> list[Edit]:
        """One edit for each column whose buckets are not its default ones. JSON can hold them."""
        pairs = zip(self.partitions, self.defaults, strict=True)
        return [now.to_edit() for now, was in pairs if now is not was and now.to_edit() != was.to_edit()]

    def switched_off(self, rules: object) -> Analysis:
        """With the same buckets, and without the rows of these Rules or SQL conditions in place of `off`."""
        changed = replace(self, off=tuple(filters_on(self.table.source, self.table.types, rules)))
        if not self.thinning:  # A recounter tells rows apart by the rules that leave them out.
            vars(changed).update(bucket_map=self.bucket_map, _recounter=self._recounter)
        return changed

    def dropping(self, rule: Rule) -> Analysis:
        """As with `drop_rows=rule`: default buckets are made anew from the other rows, and edited ones stay.

        A column that no longer varies is set aside.
        """
        rest = prepare(self.table, TableOptions(drop_rows=rule, seed=self.table.options.seed))
        remade = Analysis.of(rest, self.max_buckets, self.bucket_rows).switched_off(self.left_out)
        # `left_out` holds the rows of the deleted buckets already.
        return replace(remade, grouping=self.grouping).edited({**edit, "deleted": []} for edit in self.edits)

    def thinned(self, share: float, draw: int) -> Analysis:
        """Like `dropping`, for a random share of the rows."""
        rest, edited = replace(self, thinning=(share, draw)), {edit["column"] for edit in self.edits}
        indices = [index for index, name in enumerate(self.table.names) if name not in edited]
        partitions, defaults = list(self.partitions), list(self.defaults)
        remade = _default_partitions(rest.rows, indices, self.max_buckets, self.bucket_rows)
        for index, partition in zip(indices, remade, strict=True):
            partitions[index] = defaults[index] = partition
        return replace(rest, partitions=tuple(partitions), defaults=tuple(defaults))

    @property
    def left_out(self) -> list[RowFilter]:
        """The rules of all rows that are not active: those switched off, and the deleted buckets."""
        deleted = [
            partition.rules[bucket]
            for partition in self.partitions
            for bucket in sorted(partition.deleted)
            if bucket < len(partition)
        ]
        return [*self.off, *deleted]

    @cached_property
    def rows(self) -> Rows:
        """The active rows: those that are neither switched off nor in a deleted bucket."""
        return self.active(Rows.of(self.table))

    def active(self, rows: Rows) -> Rows:
        """Those of some rows of the same blocks that are active here."""
        deleted = [
            (Selector(index, sum(map(partition.codes, partition.deleted))),)
            for index, partition in enumerate(self.partitions)
            if partition.deleted
        ]
        table, rows = rows.table, Rows(self.table, rows.shards)
        rows = rows.outside(deleted) if deleted else rows
        rows = outside(rows, self.off) if self.off else rows
        if self.thinning:
            (share, draw), numbers, seed = self.thinning, row_numbers(rows), table.options.seed
            rows = rows.map(
                lambda shard: shard.keeping(uniform(numbers(shard), seed, f"thin {draw}") >= share)
            )
        return Rows(table, rows.shards)

    @cached_property
    def bucket_map(self) -> BucketMap:
        lookups = np.array([partition.lookup for partition in self.partitions], np.uint8).reshape(
            -1, CODE_COUNT
        )
        offsets = np.cumsum([0] + [len(partition.groups) + 1 for partition in self.partitions])
        return BucketMap(self.table.slots, lookups, offsets)

    @cached_property
    def fitted_dof(self) -> Floats:
        return np.array([partition.fitted_dof for partition in self.partitions])

    @cached_property
    def loadings(self) -> Floats:
        if self.grouping is None or not self.rows.count:
            return np.zeros(len(self.partitions))
        return unit_loadings(self.rows, self.grouping, self.bucket_map)

    def design_effects(self, down: slice, across: slice = slice(None)) -> Floats | float:
        """For two runs of columns, how many times their χ² is larger by chance as rows belong together."""
        return 1 + np.outer(self.loadings[down], self.loadings[across]) if self.grouping else 1.0

    @property
    def unit_name(self) -> str | None:
        return self.grouping.name if self.grouping else None

    @cached_property
    def unit(self) -> float:
        """The factor that turns weights into effective rows: 1 without weights."""
        return effective_unit(self.rows)

    @cached_property
    def counts(self) -> Floats:
        """The effective rows in every bucket, laid out as in `bucket_map`."""
        return self.cross([])

    def cross(self, by: Sequence[int]) -> Floats:
        """`counts` within each combination of the buckets of a few columns, with an axis for each."""
        if len(by) == 1:
            return self._recounter.within(Active(self.rows, self.left_out), by[0]) * self.unit
        return cross(self.rows, self.bucket_map[list(by)], self.bucket_map) * self.unit

    def pairs(self) -> Array:
        """The active weight in each pair of buckets, for a table of few buckets. It must not be written to."""
        return self._recounter.pairs(Active(self.rows, self.left_out))

    @cached_property
    def _recounter(self) -> Recounter:
        return Recounter(self.bucket_map)

    def bucket_patterns(self, name: object) -> list[Pattern]:
        index, partition = self.table.index_of(name), self.partition(name)
        return [(Selector(index, partition.codes(bucket)),) for bucket in range(len(partition))]

    def bucket_sizes(self, name: object, active: bool = True) -> list[int]:
        """The rows in each of a column's buckets: the active ones, or all."""
        rows = self.rows if active else Rows.of(self.table)
        return list(rows.sizes(self.bucket_patterns(name)).tolist())

    def bin_weights(self, name: object) -> Floats:
        """The active weight in each of a column's micro bins, and last that of its missing values."""
        return _bin_weights(self.rows, self.table.index_of(name))

    @property
    def notes(self) -> list[str]:
        return [*self.table.notes, *self.row_notes]

    @property
    def row_notes(self) -> list[str]:
        notes = []
        if inactive := self.table.rows - self.rows.count:
            notes.append(f"Left out {count_of(inactive, 'row')} switched off or in a deleted bucket.")
        return notes + ([self.grouping.note] if self.grouping and not self.grouping.is_declared else [])


def _default_partitions(
    rows: Rows, indices: Sequence[int], buckets: int, bucket_rows: int | None
) -> tuple[Partition, ...]:
    bins = BucketMap.of_bins(rows.table)[list(indices)]
    counts, offsets = cross(rows, bins[:0], bins) * effective_unit(rows), bins.offsets.tolist()

    def partition(done: int) -> Partition:
        report("Making buckets", done, len(indices))
        present = counts[offsets[done] : offsets[done + 1] - 1]
        return default_partition(rows.table.columns[indices[done]], present, buckets, bucket_rows)

    return tuple(parallel_map(partition, range(len(indices))))


def _bin_weights(rows: Rows, index: int) -> Floats:
    bins = BucketMap.of_bins(rows.table)
    return cross(rows, bins[:0], bins[[index]])


def plain_rule(table: Table, pattern: Pattern) -> Rule:
    """A micro bin that holds a single number reads as that number: `x = -999`, not `x < -500`."""
    conditions = tuple(_plain_condition(table, selector) for selector in pattern)
    return Rule.on(table, conditions)


def bucket_rules(analysis: Analysis, name: object) -> list[Rule]:
    """The `plain_rule` of each bucket. Unlike the partition's own rules, this may read the column."""
    return [plain_rule(analysis.table, pattern) for pattern in analysis.bucket_patterns(name)]


def _plain_condition(table: Table, selector: Selector) -> Condition:
    column, code = table.columns[selector.column], selector.codes.bit_length() - 1
    values = column.middles if column.distinct is None else column.distinct
    if column.type.has_edges and values is not None and selector.codes == 1 << code < 1 << column.bins:
        value, all_rows = from_number(values[code].item(), column.type.storage), Rows.of(table)
        point = Interval(column.name, value, value, True, column.type.storage)
        if (
            column.distinct is not None
            or rule_sizes(all_rows, [Rule((point,))]) == all_rows.sizes([(selector,)]).tolist()
        ):
            return point
    return describe(column, selector.codes)


def flexi_edits(analysis: Analysis, target: str, columns: Sequence[str] | None = None) -> list[Edit]:
    """For these ordered columns, or all, the edits that give them FLEXI's bins on the active rows."""
    table = analysis.table
    names = [name for name in (table.names if columns is None else columns) if name != target]
    if not (names := [name for name in names if analysis.partition(name).column.is_ordered]):
        return []
    binning = discretize(
        table,
        target,
        columns=names,
        drop_rows=analysis.left_out or None,
        threads=thread_count(),
        progress=False,
    )
    edits: list[Edit] = []
    for column in binning:
        conditions = [bin.rule.conditions[0] for bin in column.bins]
        cuts = [store_value(c.low) for c in conditions if isinstance(c, Interval) and c.low is not None]
        groups = [list(map(store_value, c.values)) for c in conditions if isinstance(c, ValueSet)]
        if 0 < len(cuts) + len(groups) < MAX_BUCKETS:
            edits.append(
                {"column": column.name, "op": "set"} | ({"cuts": cuts} if cuts else {"groups": groups})
            )
    return edits
