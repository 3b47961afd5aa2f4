"""`striate.apply`."""

import os
from dataclasses import fields
from typing import Any

from striate.applying.applied import Applied
from striate.applying.checking import check_subgroups, target_names
from striate.applying.inputs import KnownLabels, NewRows, open_rows
from striate.applying.options import ApplyOptions
from striate.applying.recipes import Recipe, recipe_for
from striate.data.files import FileOptions
from striate.data.files.cells import column_names
from striate.data.frames import library_of
from striate.errors import StriateError, check_choice, listing, nearest
from striate.loading import as_result
from striate.measures.description import Question
from striate.rules.conditions import ValueSet, check_storage, compared_as
from striate.subgroups.result import Subgroups
from striate.wording import count_of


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
    for name in options:
        check_choice("option", name, [field.name for field in fields(ApplyOptions)])
    result = as_result(result)
    recipe, given = recipe_for(result), ApplyOptions(**options)
    reading = {field.name: getattr(given, field.name) for field in fields(FileOptions)}
    if isinstance(data, str | os.PathLike):
        reading |= {**(recipe.reading or {}), **given.conventions}
    if library_of(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()  # Once, since a second time may give other rows.

    measured = result.question if isinstance(result, Subgroups) else None
    needed = [*recipe.columns, *([*target_names(measured), measured.weights or ""] if measured else [])]
    rows = open_rows(data, FileOptions(**reading), needed, _known_labels(recipe, measured))
    kept = _kept_columns(recipe, rows, given)
    count, notes = _try_out(recipe, rows)
    added = column_names([*kept, *recipe.added])[0][len(kept) :]
    if renamed := [name for name in added if name not in recipe.added]:
        notes.append(f"Since their names were taken, new columns got a number: {listing(renamed)}.")

    check = None
    if isinstance(result, Subgroups) and count:
        try:
            check = check_subgroups(result, rows.source)
        except StriateError as error:  # The rows still get their subgroups.
            notes.append(f"The subgroups were not measured again. {error}")
    frame = data if library_of(data) in ("pandas", "polars") else None
    return Applied(count, kept, added, check, [*rows.source.notes, *notes], recipe, rows, frame)


def _known_labels(recipe: Recipe, measured: Question | None) -> KnownLabels:
    labels = {name: set[str]() for name in recipe.labels}
    for condition in recipe.conditions:
        if compared_as(condition) == "text":
            listed = condition.values if isinstance(condition, ValueSet) else ()
            labels.setdefault(condition.column, set()).update(map(str, listed))
    for target in measured.targets if measured else ():
        if texts := {level for level in target.column.levels if isinstance(level, str)}:
            labels[target.column.name] = texts
    return labels


def _kept_columns(recipe: Recipe, rows: NewRows, options: ApplyOptions) -> list[str]:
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


def _try_out(recipe: Recipe, rows: NewRows) -> tuple[int, list[str]]:
    """The count of rows, and notes. Whatever is wrong with any row is raised here, before one is written."""
    count, unplaced = 0, dict.fromkeys(recipe.added, 0)
    for read in rows.source.parts:
        part = read(recipe.columns)
        count += part.num_rows
        for condition in recipe.conditions:
            check_storage(condition, part[condition.column])
        for name, make in recipe.added.items():
            unplaced[name] += make(part).null_count
    return count, [
        f"{name!r} is empty in {count_of(empty, 'row')} whose value fits no bin."
        for name, empty in unplaced.items()
        if empty
    ]
