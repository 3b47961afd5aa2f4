"""`striate.apply`: what a result says of each of some new rows."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from striate.binning.result import BinnedColumn, Binning
from striate.comparison.result import Comparison
from striate.data import buffers
from striate.data.buffers import null_where_in, strings
from striate.data.files.cells import column_names
from striate.data.files.inference import types_settled
from striate.data.files.opening import open_file
from striate.data.files.text_columns import as_written
from striate.data.frames import append_columns, collected, from_arrow, is_dataframe, library_of
from striate.data.labels import to_labels
from striate.data.preparing import open_source
from striate.data.source import Part, Source
from striate.data.table import Table
from striate.dependence.selection import Selection
from striate.display.result import FORMAT, Result
from striate.display.writing import check_is_no_input, table_suffix, write_table
from striate.errors import StriateError, check_choice, listing, nearest
from striate.exploration.result import Exploration
from striate.loading import as_result
from striate.measures.finding import TargetInfo
from striate.options.table import ApplyOptions, FileOptions, TableOptions
from striate.rules.conditions import Condition, HasTag, ValueSet
from striate.rules.rule import Rule, text_columns
from striate.rules.written import Readings, for_new_file, labels_in, merged
from striate.runtime.progress import report
from striate.runtime.threads import some_threads
from striate.subgroups.check import Check, check_subgroups
from striate.subgroups.result import Subgroups
from striate.subgroups.segments import EVERYONE_ELSE
from striate.wording import count_of, printable


def apply(result: Any, data: Any, **options: Any) -> Applied:
    """Give new rows their subgroups or bins, or cut them down to the selected columns.

    Parameters
    ----------
    result
        What `find`, `compare`, `discretize`, `select` or the workbench gave, or the file that it was saved to.
    data
        A file, a glob, a Parquet folder or a dataframe.
    keep
        The columns of the new rows to pass on. By default all, or for a selection only the selected ones.
    **options
        The options for reading a file, as `read_table` has them.
    """
    paths = [os.fspath(given) for given in (result, data) if isinstance(given, str | os.PathLike)]
    inputs = [path if path == "-" else str(Path(os.path.expanduser(path)).absolute()) for path in paths]  # noqa: PTH111
    result, data = as_result(result), collected(data)
    recipe, given = _recipe_for(result), ApplyOptions(**options)
    rows = _open_rows(data, given, recipe)
    kept = _kept_columns(recipe, rows, given)
    count, notes = _dry_run(recipe, rows)
    added = column_names([*kept, *recipe.added])[0][len(kept) :]
    if renamed := [name for name in added if name not in recipe.added]:
        notes.append(f"Since their names were taken, new columns got a number: {listing(renamed)}.")

    check = None
    if isinstance(result, Subgroups) and count:
        try:
            check = check_subgroups(result, rows.source)
        except StriateError as error:  # The rows still get their subgroups.
            notes.append(f"The subgroups were not measured again. {error}")
    frame = data if is_dataframe(data) else None
    return Applied(count, kept, added, check, [*rows.source.notes, *notes], recipe, rows, frame, inputs)


@dataclass(frozen=True, eq=False, repr=False)
class Applied:
    """All new rows in their order, with the `kept` columns and then the `added` ones.

    The rows are made when they are asked for, a part at a time. `check` tells how subgroups hold up, if the
    rows have the target.
    """

    rows: int
    kept: Sequence[str]
    added: Sequence[str]
    check: Check | None
    notes: Sequence[str]
    _recipe: _Recipe
    _new_rows: _NewRows
    _frame: Any = None
    _inputs: Sequence[str] = ()

    def parts(self, as_written: bool = False) -> Iterator[pa.Table]:
        """As Arrow tables. With `as_written`, the cells of a text file stay the text that they were."""
        for index, added in enumerate(self._added_parts()):
            if not self.kept:
                yield pa.table(added)
                continue
            part = self._new_rows.output_columns(index, self.kept, as_written)
            yield pa.Table.from_arrays([*part.columns, *added.values()], [*self.kept, *self.added])

    def _added_parts(self) -> Iterator[Mapping[str, pa.Array]]:
        parts, recipe = self._new_rows.source.parts, self._recipe
        for index, read in enumerate(parts):
            report("Applying", index, len(parts))
            added = recipe.add(read(recipe.columns)) if index else self._new_rows.first_added
            yield dict(zip(self.added, added.values(), strict=True))

    def write(self, path: str | os.PathLike[str]) -> int:
        """As .csv, .tsv, .csv.gz or .parquet. Returns the count of cells that got an apostrophe in front,
        lest a spreadsheet run them as formulas; in Parquet none does.
        """
        check_is_no_input(path, self._inputs)
        return write_table(self.parts(as_written=table_suffix(path) != ".parquet"), path)

    def to_frame(self, library: str | None = None) -> Any:
        """As a table of `pandas`, `polars` or `pyarrow`. By default pandas and Polars get their own kind back."""
        if self._frame is None or library not in (None, library_of(self._frame)):
            return from_arrow(pa.concat_tables(self.parts()), library or "pyarrow")
        indices = {name: index for index, name in enumerate(self._new_rows.names)}
        added = pa.concat_tables(map(pa.table, self._added_parts()))
        return append_columns(self._frame, [indices[name] for name in self.kept], added)

    def to_dict(self) -> dict[str, Any]:
        """All but the rows."""
        return {
            "format": FORMAT,
            "kind": "applied",
            "rows": self.rows,
            "notes": list(self.notes),
            "kept": list(self.kept),
            "added": list(self.added),
            "check": None if self.check is None else self.check.to_dict(),
        }

    @property
    def summary(self) -> str:
        added = f", and added {listing(self.added, 4)}" if self.added else ""
        return f"Kept {count_of(len(self.kept), 'column')} of {count_of(self.rows, 'row')}{added}."

    def __repr__(self) -> str:
        lines = [self.summary, *(f"Note: {printable(note)}" for note in self.notes)]
        return "\n".join(lines if self.check is None else [*lines, "", repr(self.check)])


@dataclass(frozen=True)
class _Recipe:
    """What a result needs of new rows, and what it adds to them.

    Each of `added` makes a new column from the columns of the `rules`. `selected` None passes all columns on.
    `reading` holds the options that gave values their meaning in the file from which the result came.
    `labels` names the selected columns that held text. `target_info` is set if the rules can be checked.
    `written` tells how the columns were written that the result needs besides those of its rules.
    """

    rules: Sequence[Rule] = ()
    added: Mapping[str, Callable[[pa.Table], pa.Array]] = field(default_factory=dict)
    selected: Sequence[str] | None = None
    reading: Mapping[str, Any] | None = None
    labels: Sequence[str] = ()
    target_info: TargetInfo | None = None
    written: Readings = field(default_factory=dict)

    def add(self, part: pa.Table) -> dict[str, pa.Array]:
        return {name: make(part) for name, make in self.added.items()}

    @property
    def label_rules(self) -> Sequence[Rule]:
        """The rules whose labels should occur. A bin may well be empty."""
        return () if self.target_info is None and self.selected is None else self.rules

    @cached_property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    @cached_property
    def columns(self) -> list[str]:
        return Rule(tuple(self.conditions)).columns


def _recipe_for(result: Result) -> _Recipe:
    match result:
        case Subgroups():
            rules = [subgroup.rule for subgroup in result]
            added = {f"subgroup_{rank}": partial(_members, rule) for rank, rule in enumerate(rules, 1)}
            info = result.target_info
            return _Recipe(rules, added, reading=info.reading, target_info=info, written=info.written)
        case Comparison():
            rules = [subgroup.rule for subgroup in result]
            added = {f"subgroup_{rank}": partial(_members, rule) for rank, rule in enumerate(rules, 1)}
            added["segment"] = partial(_segments, result.segment_rules)
            return _Recipe([*rules, *result.segment_rules], added, reading=result.reading)
        case Binning():
            rules = [bin.rule for column in result for bin in column.bins]
            added = {f"{column.name}_bin": partial(_bins, column) for column in result}
            return _Recipe(rules, added, reading=result.target_info.reading)
        case Selection():
            return _Recipe(
                selected=result.selected, reading=result.reading, labels=result.labels, written=result.written
            )
        case Exploration():
            rules = [*result.kept, *result.excluded]
            added = {"active": partial(_members, result)} if rules else {}
            return replace(_recipe_for(result.selection), rules=rules, added=added)
    raise StriateError(
        f"A result of the kind {result.kind!r} says nothing of new rows. Apply one from find, compare, discretize, "
        "select or the workbench."
    )


def _members(rows: Rule | Exploration, part: pa.Table) -> pa.Array:
    return buffers.from_mask(rows.holds(part) if isinstance(rows, Rule) else rows.mask(part))


def _segments(rules: Sequence[Rule], part: pa.Table) -> pa.Array:
    """Each row is named after the first rule that holds."""
    firsts = np.argmax([*(rule.holds(part) for rule in rules), np.ones(part.num_rows, bool)], axis=0)
    return strings([*(rule.text for rule in rules), EVERYONE_ELSE]).take(buffers.from_numbers(firsts))


def _bins(column: BinnedColumn, part: pa.Table) -> pa.Array:
    numbers = column.bin_numbers(part[column.name])
    return pa.DictionaryArray.from_arrays(numbers, strings(column.labels), mask=numbers < 0, ordered=True)


@dataclass(frozen=True)
class _NewRows:
    """New rows, opened so that a result reads them as it read the old ones, and so that they can be passed on whole.

    `source` has the values for rules. `written` holds the cells of a text file as they were spelt.
    `first_added` keeps the new columns of the first part, which is all that most tables have.
    """

    source: Source
    written: Sequence[Part] = ()
    first_added: dict[str, pa.Array] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.source.schema.names)

    def output_columns(self, index: int, names: Sequence[str], as_text: bool) -> pa.Table:
        """Columns of one part. A text file's text columns keep their spelling, and with `as_text` all do."""
        if not self.written:
            return self.source.parts[index](names)
        spelt = {name for name in names if as_text or self.source.schema.field(name).type == pa.string()}
        part = self.written[index]([as_written(name) if name in spelt else name for name in names])
        columns = [
            null_where_in(column, [""]) if name in spelt and not as_text else column
            for name, column in zip(names, part.columns, strict=True)
        ]
        return pa.Table.from_arrays(columns, list(names))


def _open_rows(data: Any, given: ApplyOptions, recipe: _Recipe) -> _NewRows:
    options = {name: getattr(given, name) for name in FileOptions.model_fields}
    if not isinstance(data, str | os.PathLike):
        rows = data.to_arrow() if isinstance(data, Table) else data
        return _NewRows(replace(open_source(rows, TableOptions(**options)), notes=()))
    options |= {**(recipe.reading or {}), **given.conventions}
    info = recipe.target_info
    labels = labels_in(recipe.conditions) | (info.labels if info else {})
    earlier = for_new_file(merged([*(rule.written for rule in recipe.rules), recipe.written]), labels)
    as_text = {*recipe.labels, *labels, *text_columns(recipe.conditions)}
    needed = [
        *recipe.columns,
        *(
            [*info.source_columns, info.weights or "", info.counts or "", *chain(*info.groupings)]
            if info
            else []
        ),
    ]
    with types_settled(), some_threads():
        source = open_file(data, FileOptions(**options), as_text, {*needed}, earlier)
    names = set(source.schema.names)
    schema = pa.schema(field for field in source.schema if as_written(field.name) in names)
    if not len(schema):
        return _NewRows(source)
    return _NewRows(replace(source, schema=schema), source.parts)


def _kept_columns(recipe: _Recipe, rows: _NewRows, options: ApplyOptions) -> list[str]:
    names = dict.fromkeys(rows.names)
    if lacking := [name for name in (*recipe.columns, *(recipe.selected or ())) if name not in names]:
        near = nearest(lacking[0], names)
        remedy = (
            f"If {near[0]!r} is {lacking[0]!r}, rename it."
            if near
            else f"Give rows like those on which it was found; these have {listing(names)}."
        )
        raise StriateError(f"The result needs {listing(lacking)}, which {rows.source.name} lacks. {remedy}")
    for name in options.keep or ():
        check_choice("column", name, names)
    usual = names if recipe.selected is None else ()
    kept = list(dict.fromkeys([*(usual if options.keep is None else options.keep), *(recipe.selected or ())]))
    if not (kept or recipe.added):
        raise StriateError("The result has no columns to give. Name some to pass on with `keep`.")
    return kept


def _dry_run(recipe: _Recipe, rows: _NewRows) -> tuple[int, list[str]]:
    """The count of rows, and notes. Whatever is wrong with any row is raised here, before one is written."""
    count, empty_counts = 0, dict.fromkeys(recipe.added, 0)
    unseen = {
        replace(condition, negated=False): rule
        for rule in recipe.label_rules
        for condition in rule.conditions
        if isinstance(condition, HasTag) or (isinstance(condition, ValueSet) and condition.values)
    }
    for index, read in enumerate(rows.source.parts):
        part = read(recipe.columns)
        count += part.num_rows
        added = recipe.add(part)
        for name, values in added.items():
            empty_counts[name] += values.null_count
        if not index:
            rows.first_added.update(added)
        unseen = {c: rule for c, rule in unseen.items() if not c.mask(rule.values(part, c.column)).any()}
    notes = [
        f"{name!r} is empty in {count_of(empty, 'row')} whose value fits no bin."
        for name, empty in empty_counts.items()
        if empty
    ]
    return count, notes + [_unseen_note(condition, rows.source) for condition in unseen if count]


def _unseen_note(condition: Condition, source: Source) -> str:
    note = f"No row has {condition}."
    if isinstance(condition, ValueSet):
        levels = to_labels(source.parts[0]([condition.column]).column(0), condition.column).levels
        if present := [str(level) for level in levels if level is not None]:
            note += (
                f" Here the column has {listing(nearest(str(condition.values[0]), present) or present, 5)}."
            )
    return f"{note} If the labels have changed, rename them or search again."
