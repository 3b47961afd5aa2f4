"""A column of labels as its distinct values and one index for each row."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Array, Codes
from striate.data import buffers
from striate.data.storage import Value, from_number, storage_of, to_numbers
from striate.runtime.intrinsics import load_word
from striate.runtime.kernel import inlined, lean_kernel

# For hash tables of a few hundred keys. The multiplier is 2^64 over the golden ratio (Fibonacci hashing).
HASH_BITS = 12
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_NO_INDEX = int(np.iinfo(np.uint8).max)  # Marks a missing text or a free slot, so it limits the count.
_BYTE_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


class Labels(NamedTuple):
    """A dictionary-encoded column. `levels` are its distinct values, in no set order, with None for missing."""

    indices: Array
    levels: list[Value | None]

    def at(self, rows: Array) -> Labels:
        return Labels(self.indices[rows], self.levels)

    def translate(self, outcomes: Array) -> Array:
        """For each row, the entry of `outcomes` that belongs to its level."""
        translated = np.empty(len(self.indices), outcomes.dtype)
        _look_up(outcomes, self.indices, translated)
        return translated


def to_labels(column: pa.Array | pa.ChunkedArray, name: str) -> Labels:
    storage = storage_of(column.type)
    if pa.types.is_dictionary(column.type):
        return _from_dictionary(buffers.whole(column), name)
    if storage == "text":
        text = buffers.whole(
            column if pa.types.is_large_string(column.type) else column.cast(pa.large_string())
        )
        return _few_texts(text) or _by_arrow(text)
    numbers = to_numbers(column, name)
    # Adding zero turns -0.0 into 0.0, which Arrow would tell apart.
    indices, found = _by_arrow(buffers.from_numbers(numbers.values + 0))
    assert storage is not None
    levels: list[Value | None] = [
        bool(number) if storage == "boolean" else from_number(number, storage)  # type: ignore[arg-type]
        for number in found
    ]
    if numbers.missing is None:
        return Labels(indices, levels)
    levels = [] if numbers.missing.all() else levels
    return Labels(np.where(numbers.missing, len(levels), indices), [*levels, None])


def _by_arrow(array: pa.Array) -> Labels:
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return Labels(buffers.view(encoded.indices, np.int32), encoded.dictionary.to_pylist())


def _from_dictionary(array: pa.DictionaryArray, name: str) -> Labels:
    # A dictionary may hold values that no row uses, and the same value twice.
    indices, used = _by_arrow(array.indices.cast(pa.int32()))
    entries = to_labels(array.dictionary, name)
    values = [None if entry is None else entries.levels[entries.indices[entry]] for entry in used]  # type: ignore[index]
    positions = {value: index for index, value in enumerate(dict.fromkeys(values))}
    merged = np.array([positions[value] for value in values], np.int32)
    return Labels(Labels(indices, used).translate(merged), list(positions))


def _few_texts(text: pa.Array) -> Labels | None:
    """Several times faster than Arrow's dictionary_encode, for the usual column of a few labels."""
    offsets = buffers.view(text, np.int64, extra=1)
    data = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    data = data if len(data) >= 8 else np.resize(data, 8)
    offsets.flags.writeable = data.flags.writeable = False
    missing = buffers.nulls(text)
    indices, firsts = np.empty(len(text), np.uint8), np.empty(_NO_INDEX, np.int64)
    room = np.full(1 << HASH_BITS, _NO_INDEX, np.uint8), np.empty((_NO_INDEX, 4), np.uint64)
    count = _index_texts(
        offsets, data, np.zeros(0, bool) if missing is None else missing, room, indices, firsts
    )
    if count < 0:
        return None
    levels: list[Value | None] = [text[row].as_py() for row in firsts[:count].tolist()]
    if missing is not None:
        np.minimum(indices, count, out=indices)
        levels.append(None)
    return Labels(indices, levels)


@inlined
def _word(data: Codes, start: int, size: int) -> np.uint64:
    """Up to eight bytes, padded with zeros. Near the end of the data they come from its last word."""
    offset = min(start, len(data) - 8)
    word = load_word(data, offset) >> np.uint64(8 * (start - offset) & 63)
    return word & _BYTE_MASKS[np.uint64(min(max(size, 0), 8))]  # type: ignore[no-any-return]


@lean_kernel
def _index_texts(
    offsets: Array, data: Codes, missing: Array, room: tuple[Codes, Array], indices: Codes, firsts: Array
) -> int:
    """Number the texts in order of appearance, missing ones as _NO_INDEX. Returns their count, or -1 if too many."""
    (table, known), count, longest = room, 0, 0
    for row in range(len(indices)):
        longest = max(longest, offsets[row + 1] - offsets[row])
    for row in range(len(indices)):
        if len(missing) and missing[row]:
            indices[row] = _NO_INDEX
            continue
        start, stop = offsets[row], offsets[row + 1]
        # Three words hold all of a short text. No branch depends on its own length, which is hard to predict.
        head = _word(data, start, stop - start)
        middle = _word(data, start + 8, stop - start - 8) if longest > 8 else np.uint64(0)
        tail = _word(data, max(start, stop - 8), stop - start) if longest > 16 else np.uint64(0)
        size = np.uint64(stop - start)
        key = head + size + middle * np.uint64(31) + tail * np.uint64(961)
        slot = key * HASH_MULTIPLIER >> np.uint64(64 - HASH_BITS)
        while True:
            index = table[slot]
            if index == _NO_INDEX:
                if count == _NO_INDEX:
                    return -1
                known[count, 0], known[count, 1], known[count, 2], known[count, 3] = head, middle, tail, size
                table[slot] = index = np.uint8(count)
                firsts[count] = row
                count += 1
                break
            differs = (
                (known[index, 0] ^ head)
                | (known[index, 1] ^ middle)
                | (known[index, 2] ^ tail)
                | (known[index, 3] ^ size)
            )
            if size > 24 and not differs:
                first = offsets[firsts[index]]
                for offset in range(16, stop - start - 8, 8):
                    differs |= load_word(data, start + offset) ^ load_word(data, first + offset)
            if not differs:
                break
            slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
        indices[row] = index
    return count


@lean_kernel
def _look_up(outcomes: Array, indices: Array, translated: Array) -> None:
    for row in range(len(indices)):
        translated[row] = outcomes[np.uint64(indices[row])]
