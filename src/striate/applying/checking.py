"""Measure subgroups again, on new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from striate.applying.check import Check, CheckedSubgroup
from striate.arrays import Bits
from striate.counting.bitsets import to_bits
from striate.counting.rows import RowBlock
from striate.data.options import TableOptions
from striate.data.preparing import prepare
from striate.data.source import Source
from striate.data.storage import Value
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.description import Question, ShownTarget
from striate.measures.losses import read_loss
from striate.measures.profiles import profiles
from striate.measures.reading import TargetReader, outcome
from striate.measures.target import Target, TargetColumn
from striate.rules.rule import Rule
from striate.subgroups.result import Subgroups


def target_names(question: Question) -> list[str]:
    if question.loss_of:
        return [question.loss_of["target"], question.loss_of["prediction"]]
    return [target.column.name for target in question.targets]


def check_subgroups(found: Subgroups, source: Source) -> Check | None:
    """None if the rows lack the target. Raises if they have it in a form that cannot be compared."""
    question, names = found.question, source.schema.names
    if not set(target_names(question)) <= set(names):
        return None
    weights = question.weights if question.weights in names else None
    where, drop_rows = (question.filters.get(option) for option in ("where", "drop_rows"))
    options = TableOptions(columns=[], weights=weights, where=where, drop_rows=drop_rows)
    table = prepare(source, options, target_names(question))
    target = _read_target(table, question)
    [rows], [overall] = profiles(target, target.rows, [()])

    rules = [subgroup.rule for subgroup in found]
    members = target.rows.shards.map(lambda shard: (shard, _members(shard, rules)))
    checked = []
    for place, subgroup in enumerate(found):
        shards = members.map(partial(_within, place))
        [size], [seen] = profiles(target, replace(target.rows, shards=shards), [()])
        checked.append(CheckedSubgroup.of(subgroup, size, seen))

    notes = [*table.row_notes, *target.notes]
    if weights != question.weights:
        notes.append(f"The new rows have no weights in {question.weights!r}, so all count the same.")
    now = tuple(map(ShownTarget, target.columns, overall))
    return Check(
        rows=rows,
        notes=notes,
        question=replace(question, targets=now, weights=weights),
        rows_before=found.rows,
        overall_before=tuple(shown.overall for shown in question.targets),
        subgroups=tuple(checked),
    )


def _members(shard: RowBlock, rules: Sequence[Rule]) -> list[Bits]:
    part = shard.block.read(list(dict.fromkeys(name for rule in rules for name in rule.columns)))
    return [to_bits(rule.mask(part)) for rule in rules]


def _within(place: int, members: tuple[RowBlock, list[Bits]]) -> RowBlock:
    shard, bits = members
    return replace(shard, active=shard.active & bits[place])


def _read_target(table: Table, question: Question) -> Target:
    """With the classes and the positive class that it had, whichever of them these rows hold."""
    if question.loss_of:
        return _read_loss(table, question.loss_of, question.targets[0].column)
    columns = tuple(target.column for target in question.targets)
    types = dict(table.types)
    for column in columns:
        if column_type := types[column.name]:
            types[column.name] = column_type._replace(
                kind="numeric" if column.kind == "numeric" else "nominal"
            )
    reader = TargetReader(replace(table, types=types), [column.name for column in columns])
    for column, census in zip(columns, reader.censuses, strict=True):
        if not census.present:
            raise StriateError(f"The target {column.name!r} has no values.")
        if column.kind != "numeric":
            _check_classes(column, census.ordered_levels)
    lacking = (
        "no target" if all(column.kind in ("binary", "numeric") for column in columns) else "no known target"
    )
    return reader.target(
        columns, lambda values: [outcome(*pair) for pair in zip(columns, values, strict=True)], lacking
    )


def _read_loss(table: Table, loss_of: Mapping[str, Any], column: TargetColumn) -> Target:
    """Unless it was named, the positive class was the rarer of two, and on these rows that may be the other."""
    name, prediction, loss = loss_of["target"], loss_of["prediction"], loss_of["loss"]
    levels = TargetReader(table, [name]).censuses[0].levels or ()
    for positive in (loss_of["positive"], *(levels if len(levels) == 2 else ())):
        target = read_loss(table, name, prediction, positive, loss)
        if target.columns[0].label == column.label:
            return target
    raise StriateError(f"These rows give {target.columns[0].label}, and not {column.label}.")


def _check_classes(column: TargetColumn, levels: Sequence[Value]) -> None:
    new = set(levels).difference(column.levels)
    # With only two classes known, a third is most likely one of them in another spelling.
    if len(new) == len(levels) or (new and len(column.levels) == 2):
        raise StriateError(
            f"The target {column.name!r} holds {listing(sorted(new))}, but its values were {listing(column.levels)}."
        )
