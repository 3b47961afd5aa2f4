"""Choose each column's codes from a summary of all rows, and write them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from striate.data.block import Block
from striate.data.column import Column, ColumnType
from striate.data.labels import Labels
from striate.data.numbers import Numbers
from striate.data.summary import SAMPLE_ROWS, LabelSummary, Summary, summarise
from striate.runtime.draws import sample_rows
from striate.runtime.progress import over_parts, report
from striate.runtime.shards import LocalShards, Shards

# A column, or why it is of no use.
Verdict = Column | str


def encode(
    blocks: Shards[Block], types: Sequence[ColumnType], rows: int, seed: int
) -> tuple[Shards[Block], list[Verdict]]:
    """Each column gets the line of the codes that matches its place in `types`."""
    if isinstance(blocks, LocalShards) and len(blocks.shards) == 1:
        block, verdicts = _encode_alone(blocks.shards[0], types, seed)
        return LocalShards([block]), verdicts

    def summaries(block: Block) -> list[Any]:
        sampled = block.own_rows(sample_rows(rows, SAMPLE_ROWS, seed))
        return block.for_each(types, lambda _, values: summarise(values, sampled, alone=False))

    with over_parts("Reading", 0, 2):
        merged = blocks.reduce(
            summaries, lambda first, second: [a + b for a, b in zip(first, second, strict=True)]
        )
    verdicts = [
        _judge(summary, column_type, rows) for summary, column_type in zip(merged, types, strict=True)
    ]
    usable = {slot: verdict for slot, verdict in enumerate(verdicts) if isinstance(verdict, Column)}
    with over_parts("Reading", 1, 2):
        encoded = blocks.map(
            lambda block: block.with_codes(list(usable.values()), list(usable), block.blank_codes(len(types)))
        )
    return encoded, verdicts


def _encode_alone(block: Block, types: Sequence[ColumnType], seed: int) -> tuple[Block, list[Verdict]]:
    """With nothing to merge, each column is read once, and encoded while it is still in the cache."""
    sampled = sample_rows(block.rows, SAMPLE_ROWS, seed)
    codes = block.blank_codes(len(types))

    def encode_column(slot: int, values: Numbers | Labels) -> Verdict:
        report("Reading", slot, len(types))
        verdict = _judge(summarise(values, sampled, alone=True), types[slot], block.rows)
        if isinstance(verdict, Column):
            verdict.encode(values, codes[slot, : block.rows])
        return verdict

    return replace(block, codes=codes), block.for_each(types, encode_column)


def _judge(summary: Summary, column_type: ColumnType, rows: int) -> Verdict:
    if not summary.present:
        return "empty"
    if summary.present == rows and summary.distinct is not None and len(summary.distinct) == 1:
        return "constant"
    if (
        isinstance(summary, LabelSummary)
        and column_type.kind == "nominal"
        and not column_type.declared
        and summary.is_id
    ):
        return "id"
    return summary.column(column_type, rows)
