"""`striate.apply`: what a result says of each of some new rows."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from striate.binning.result import BinnedColumn, Binning
from striate.data import buffers
from striate.data.buffers import null_where_in, strings
from striate.data.files.cells import column_names
from striate.data.files.inference import types_settled
from striate.data.files.opening import open_file
from striate.data.files.text_columns import as_written
from striate.data.frames import append_columns, collected, from_arrow, is_dataframe, library_of
from striate.data.preparing import open_source
from striate.data.source import Part, Source
from striate.data.table import Table
from striate.dependence.selection import Selection
from striate.display.result import FORMAT, Result
from striate.display.writing import table_suffix, write_table
from striate.errors import StriateError, check_choice, listing, nearest
from striate.exploration.result import Exploration
from striate.loading import as_result
from striate.measures.finding import TargetInfo
from striate.options.table import ApplyOptions, FileOptions, TableOptions
from striate.rules.conditions import Condition, ValueSet, check_storage, compared_as
from striate.rules.rule import Rule
from striate.runtime.progress import report
from striate.runtime.threads import some_threads
from striate.subgroups.check import Check, check_subgroups
from striate.subgroups.result import Subgroups
from striate.wording import count_of, printable

# For each column that held text, the values that the result names.
_KnownLabels = Mapping[str, Collection[str]]


def apply(result: Any, data: Any, **options: Any) -> Applied:
    """Give new rows their subgroups or bins, or cut them down to the selected columns.

    Parameters
    ----------
    result
        What `find`, `discretize`, `select` or the workbench gave, or the file that it was saved to.
    data
        A file, a glob, a Parquet folder or a dataframe.
    keep
        The columns of the new rows to pass on. By default all, or for a selection only the selected ones.
    **options
        The options for reading a file, as `read_table` has them.
    """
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
    return Applied(count, kept, added, check, [*rows.source.notes, *notes], recipe, rows, frame)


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

    def parts(self, as_written: bool = False) -> Iterator[pa.Table]:
        """As Arrow tables. With `as_written`, the cells of a text file stay the text that they were."""
        for index, added in enumerate(self._added_parts()):
            if not self.kept:
                yield pa.table(added)
                continue
            part = self._new_rows.output_columns(index, self.kept, as_written)
            yield pa.Table.from_arrays([*part.columns, *added.values()], [*self.kept, *self.added])

    def _added_parts(self) -> Iterator[Mapping[str, pa.Array]]:
        parts, makers = self._new_rows.source.parts, self._recipe.added.values()
        for index, read in enumerate(parts):
            report("Applying", index, len(parts))
            part = read(self._recipe.columns)
            yield {name: make(part) for name, make in zip(self.added, makers, strict=True)}

    def write(self, path: str | os.PathLike[str]) -> int:
        """As .csv, .tsv, .csv.gz or .parquet. Returns the count of cells that got an apostrophe in front,
        lest a spreadsheet run them as formulas; in Parquet none does.
        """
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
    """

    rules: Sequence[Rule] = ()
    added: Mapping[str, Callable[[pa.Table], pa.Array]] = field(default_factory=dict)
    selected: Sequence[str] | None = None
    reading: Mapping[str, Any] | None = None
    labels: Sequence[str] = ()
    target_info: TargetInfo | None = None

    @property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    @property
    def columns(self) -> list[str]:
        return Rule(tuple(self.conditions)).columns


def _recipe_for(result: Result) -> _Recipe:
    match result:
        case Subgroups():
            rules = [subgroup.rule for subgroup in result]
            added = {f"subgroup_{rank}": partial(_members, rule) for rank, rule in enumerate(rules, 1)}
            return _Recipe(rules, added, reading=result.target_info.reading, target_info=result.target_info)
        case Binning():
            rules = [bin.rule for column in result for bin in column.bins]
            added = {f"{column.name}_bin": partial(_bins, column) for column in result}
            return _Recipe(rules, added, reading=result.target_info.reading)
        case Selection():
            return _Recipe(selected=result.selected, reading=result.reading, labels=result.labels)
        case Exploration():
            rules = [*result.kept, *result.excluded]
            added = {"active": partial(_members, result)} if rules else {}
            return _Recipe(rules, added, result.selected, result.selection.reading, result.selection.labels)
    raise StriateError(
        f"A result of the kind {result.kind!r} says nothing of new rows. Apply one from find, discretize, "
        "select or the workbench."
    )


def _members(rows: Rule | Exploration, part: pa.Table) -> pa.Array:
    return buffers.from_mask(rows.mask(part))


def _bins(column: BinnedColumn, part: pa.Table) -> pa.Array:
    numbers = column.bin_numbers(part[column.name])
    return pa.DictionaryArray.from_arrays(numbers, strings(column.labels), mask=numbers < 0, ordered=True)


@dataclass(frozen=True)
class _NewRows:
    """New rows, opened so that a result reads them as it read the old ones, and so that they can be passed on whole.

    `source` has the values for rules. `written` holds the cells of a text file as they were spelt.
    """

    source: Source
    written: Sequence[Part] = ()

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
    labels, info = _known_labels(recipe), recipe.target_info
    needed = [
        *recipe.columns,
        *(
            [*info.source_columns, info.weights or "", info.counts or "", *chain(*info.groupings)]
            if info
            else []
        ),
    ]
    with types_settled(), some_threads():
        source = open_file(data, FileOptions(**options), labels, needed)
    names = set(source.schema.names)
    schema = pa.schema(field for field in source.schema if as_written(field.name) in names)
    if not len(schema):
        return _NewRows(source)
    parts: list[Part] = [_WithKnownLabels(part, labels) for part in source.parts]
    return _NewRows(replace(source, schema=schema, parts=parts), source.parts)


@dataclass(frozen=True)
class _WithKnownLabels:
    """A part in which a cell that spells a known label stays that label, where the reader would trim or blank it."""

    part: Part
    labels: _KnownLabels

    def __call__(self, names: Sequence[str]) -> pa.Table:
        labelled = [name for name in names if self.labels.get(name)]
        part = self.part([*names, *map(as_written, labelled)])
        for name in labelled:
            values, cells, known = part[name], part[as_written(name)], strings(self.labels[name])
            for spelling in (pc.utf8_trim_whitespace(cells), cells):
                values = pc.if_else(pc.is_in(spelling, known), spelling, values)
            part = part.set_column(list(names).index(name), name, values)
        return part.select(names)


def _known_labels(recipe: _Recipe) -> _KnownLabels:
    labels = {name: set[str]() for name in recipe.labels}
    for condition in recipe.conditions:
        if compared_as(condition) == "text":
            listed = condition.values if isinstance(condition, ValueSet) else ()
            labels.setdefault(condition.column, set()).update(map(str, listed))
    for target in recipe.target_info.targets if recipe.target_info else ():
        if texts := {level for level in target.column.levels if isinstance(level, str)}:
            labels[target.column.name] = texts
    return labels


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
    for read in rows.source.parts:
        part = read(recipe.columns)
        count += part.num_rows
        for condition in recipe.conditions:
            check_storage(condition, part[condition.column])
        for name, make in recipe.added.items():
            empty_counts[name] += make(part).null_count
    return count, [
        f"{name!r} is empty in {count_of(empty, 'row')} whose value fits no bin."
        for name, empty in empty_counts.items()
        if empty
    ]
