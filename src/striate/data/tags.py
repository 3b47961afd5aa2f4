"""Columns with several tags in a cell: lists, and text such as `vip;trial` or `["vip", "trial"]`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Codes, Integers
from striate.data import buffers
from striate.data.storage import storage_of

SEPARATORS = ";|,"
_BRACKETED = re.compile(r"\[[^{\[]*\]", re.DOTALL)
_AMOUNT = re.compile(r"[^,\d]*[\d. ]+((,\d{3})+(\.\d+)?|,\d+)[^,\d]*")
_MIN_RECURRING, _MIN_MOVING = 0.6, 0.2


@dataclass(frozen=True)
class Splitting:
    """How a text holds its tags. `brackets` says that it is written as a list, perhaps with quotes.

    Spaces are ignored altogether, and so are those brackets and quotes, since any SQL can do that.
    """

    separator: str = ","
    brackets: bool = False

    @property
    def ignored(self) -> str:
        return " []\"'" if self.brackets else " "

    def key(self, tag: str | int) -> str:
        """What is compared of a tag."""
        return str(tag).translate(dict.fromkeys(map(ord, self.ignored)))

    def split(self, text: str) -> list[str]:
        return [tag for piece in text.split(self.separator) if (tag := piece.strip(self.ignored))]


AS_LIST = Splitting(brackets=True)


@dataclass(frozen=True)
class Tag:
    """Whether a cell has this tag. `splitting` is None for a column of lists."""

    value: str | int
    splitting: Splitting | None = None

    def name(self, source: str) -> str:
        return f"{source} contains {self.value}"


def is_tag_list(arrow_type: pa.DataType) -> bool:
    is_list = isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    # Lists that are all empty have no type of values.
    return is_list and (
        storage_of(own := arrow_type.value_type) in ("text", "integer") or pa.types.is_null(own)
    )


def tag_codes(tags: Sequence[Tag], values: pa.ChunkedArray, out: Codes) -> None:
    """Write a row of `out` for each tag: 1 where the cell has it, 0 where not, and 2 for a missing cell.

    Tags that were found in lists apply to text as well, and the other way round, as files of both kinds come.
    """
    cells, splitting = buffers.whole(buffers.plain(values)), tags[0].splitting
    out[:] = 0
    if cells.null_count < len(cells):
        if not is_tag_list(cells.type):
            splitting = splitting or AS_LIST
            cells = pc.split_pattern(cells.cast(pa.large_string()), splitting.separator)
        rows = np.repeat(np.arange(len(cells)), _lengths(cells))
        found = pc.dictionary_encode(
            buffers.plain(cells.flatten()).cast(pa.large_string()), null_encoding="encode"
        )
        key = splitting.key if splitting else str
        wanted = {key(tag.value): index for index, tag in enumerate(tags)}
        indices = np.array(
            [-1 if text is None else wanted.get(key(text), -1) for text in found.dictionary.to_pylist()], int
        )[buffers.view(found.indices, np.int32)]
        out[indices[indices >= 0], rows[indices >= 0]] = 1
    out[:, buffers.to_mask(cells.is_null())] = 2


def _lengths(lists: pa.Array) -> Integers:
    lengths = pc.list_value_length(lists).cast(pa.int64())
    return np.where(buffers.to_mask(lists.is_null()), 0, buffers.view(lengths, np.int64))


def likely_splitting(texts: Collection[str]) -> Splitting:
    """For the distinct texts of a column that holds tags."""
    if all(_BRACKETED.fullmatch(text.strip()) for text in texts):
        return AS_LIST
    counts = {separator: sum(separator in text for text in texts) for separator in SEPARATORS}
    # Answers that are joined by another separator often have commas of their own.
    counts[","] //= 4
    best = max(SEPARATORS, key=counts.__getitem__)
    return Splitting(best if counts[best] else ",")


def are_tags(texts: Collection[str], splitting: Splitting) -> bool:
    """Whether distinct texts are sets of tags, and not labels such as `Paris, France` or amounts.

    Tags recur in several combinations, and so at several positions.
    """
    if splitting == Splitting(",") and all(_AMOUNT.fullmatch(text) for text in texts if "," in text):
        return False
    uses, positions = Counter[str](), defaultdict[str, set[int]](set)
    for text in texts:
        for position, tag in enumerate(splitting.split(text)):
            uses[tag] += 1
            positions[tag].add(position)
    recurring = sum(count for count in uses.values() if count > 1)
    moving = sum(count for tag, count in uses.items() if len(positions[tag]) > 1)
    has_combinations = splitting.brackets or moving > _MIN_MOVING * uses.total()
    return has_combinations and recurring > _MIN_RECURRING * uses.total()


def frequent_tags(cells: Sequence[Sequence[str | int | None]], splitting: Splitting | None) -> list[Tag]:
    """The tags that are in more than one cell, the most frequent first, each in its most usual spelling."""
    spellings = Counter(tag for cell in cells for tag in set(cell) if tag is not None and tag != "")
    counts, usual = Counter[Tag](), dict[str, Tag]()
    for tag in sorted(spellings, key=lambda tag: (-spellings[tag], tag)):
        key = splitting.key(tag) if splitting else str(tag)
        counts[usual.setdefault(key, Tag(tag, splitting))] += spellings[tag]
    return [tag for tag, count in counts.most_common() if count > 1]
