"""The rows of a pattern as one bit for each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Codes, Integers, Mask
from striate.data.column import CODE_COUNT, CODE_SET_BYTES, CODE_SET_WORDS
from striate.rules.selectors import Pattern, Selector
from striate.runtime.intrinsics import codes_within, lowest_bit, popcount
from striate.runtime.kernel import inlined, int64, lean_kernel
from striate.runtime.threads import parallel_map, shares, threads_for

_WORDS_AT_ONCE = 256
_WORDS_WORTH_A_THREAD = 60_000
_WORDS_COMPARED = 48


class Patterns(NamedTuple):
    """Patterns packed into arrays for a kernel, with each distinct selector stored once.

    uses: (any, 2), a pair of (pattern, selector) for each selector of each pattern.
    slots, code_sets: for each selector, its column's index in a block's codes, and the codes that it selects.
    """

    size: int
    uses: Integers
    slots: Integers
    code_sets: Bits

    @classmethod
    def pack(cls, patterns: Sequence[Pattern], table_slots: Integers) -> Patterns:
        indices: dict[Selector, int] = {}
        uses = [
            number
            for owner, pattern in enumerate(patterns)
            for selector in pattern
            for number in (owner, indices.setdefault(selector, len(indices)))
        ]
        code_sets = bytearray().join(
            [selector.codes.to_bytes(CODE_SET_BYTES, "little") for selector in indices]
        )
        numbers = np.array(uses + [table_slots.item(selector.column) for selector in indices], np.int64)
        return cls(
            len(patterns),
            numbers[: len(uses)].reshape(-1, 2),
            numbers[len(uses) :],
            np.ndarray((len(indices), CODE_SET_WORDS), np.uint64, code_sets),
        )

    def rows(self, codes: Codes, active: Bits, out: Bits | None = None) -> Bits:
        """A bitset for each pattern: the active rows that it selects."""
        bits = np.empty((self.size, len(active)), np.uint64) if out is None else out

        def select(words: tuple[int, int]) -> None:
            found = np.empty((len(self.slots), min(_WORDS_AT_ONCE, len(active))), np.uint64)
            _select(codes, active, self, words, found, bits)

        threads = threads_for(len(self.uses) * len(active), _WORDS_WORTH_A_THREAD)
        parallel_map(select, shares(len(active), threads))
        return bits


class Sets(NamedTuple):
    """Bitsets of rows, numbered in this order: those whose histograms are known, and those to be counted."""

    known: Bits
    new: Bits


def to_bits(mask: Mask) -> Bits:
    bits = np.zeros(-(-len(mask) // 64), np.uint64)
    bits.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return bits


def all_bits(rows: int) -> Bits:
    bits = np.full(-(-rows // 64), ~np.uint64(0))
    bits[-1:] >>= np.uint64(-rows % 64)
    return bits


def to_mask(bits: Bits, rows: int) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=rows, bitorder="little").view(bool)


@inlined
def _next_code(code_set: Bits, code: int, flip: np.uint64) -> int:
    """The first code from this one on that is in the set, with its bits flipped. CODE_COUNT if there is none."""
    while code < CODE_COUNT:
        rest = (code_set[code >> 6] ^ flip) >> np.uint64(code & 63)
        if rest:
            return code + lowest_bit(rest)  # type: ignore[no-any-return]
        code = (code | 63) + 1
    return CODE_COUNT


@lean_kernel
def _select(
    codes: Codes, active: Bits, patterns: Patterns, words: tuple[int, int], found: Bits, bits: Bits
) -> None:
    """`found` has room for each selector's rows, so many words at a time."""
    _, uses, slots, code_sets = patterns
    for start in range(words[0], words[1], _WORDS_AT_ONCE):
        size = min(_WORDS_AT_ONCE, words[1] - start)
        for selector in range(len(slots)):
            column, matches = codes[slots[selector], 64 * start :], found[selector]
            for word in range(size):
                matches[word] = 0
            stop = int64(0)
            while True:
                low = _next_code(code_sets[selector], stop, np.uint64(0))
                if low == CODE_COUNT:
                    break
                stop = _next_code(code_sets[selector], low, ~np.uint64(0))
                for word in range(size):
                    matches[word] |= codes_within(column, 64 * word, np.uint8(low), np.uint8(stop - 1 - low))
        for pattern in range(len(bits)):
            own, source = bits[pattern, start:], active[start:]
            for word in range(size):
                own[word] = source[word]
        for use in range(len(uses)):
            own, source = bits[uses[use, 0], start:], found[uses[use, 1]]
            for word in range(size):
                own[word] &= source[word]


def fingerprint(bits: Bits, salt: int) -> Bits:
    """A 64-bit hash of each bitset. Hashes of different blocks, salted differently, may be added."""
    _hash(bits, salt, hashes := np.empty(len(bits), np.uint64))
    return hashes


@lean_kernel
def _hash(bits: Bits, salt: int, hashes: Bits) -> None:
    for index in range(len(bits)):
        bitset, total = bits[index], np.uint64(0)
        for word in range(len(bitset)):
            mixed = bitset[word] ^ np.uint64(salt + word + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> np.uint64(32)
        hashes[index] = total


def nearest_sets(sets: Sets) -> tuple[Integers, Integers, int]:
    """Plan how to reach every new set from a similar one, changing few rows.

    This is Prim's spanning tree, on a sample of the words. Returns the indices of the new sets in
    order, for each new set the number of the one that it starts from, and about how many rows change.
    """
    step, tree = -(-sets.new.shape[1] // _WORDS_COMPARED) or 1, np.empty((3, len(sets.new)), np.int64)
    changed = _span(np.concatenate([sets.known[:, ::step], sets.new[:, ::step]]), tree)
    return tree[0], tree[1], changed * step


@lean_kernel
def _span(sample: Bits, tree: Integers) -> int:
    order, nearest, distances = tree[0], tree[1], tree[2]
    known, changed = len(sample) - len(order), 0
    for index in range(len(order)):
        order[index], distances[index] = index, 1 << 62
    for done in range(-known, len(order)):
        reached = known + done
        if done >= 0:
            best = done
            for position in range(done, len(order)):
                if distances[order[position]] < distances[order[best]]:
                    best = position
            order[done], order[best] = order[best], order[done]
            changed, reached = changed + distances[order[done]], known + order[done]
        for position in range(max(done + 1, 0), len(order)):
            index, distance = order[position], 0
            for word in range(sample.shape[1]):
                distance += popcount(sample[reached, word] ^ sample[known + index, word])
            if distance < distances[index]:
                distances[index], nearest[index] = distance, reached
    return changed


def sizes(bits: Bits) -> Integers:
    return np.asarray(np.bitwise_count(bits).sum(axis=1, dtype=np.int64))


@lean_kernel
def renumber(labels: Array, bits: Bits, numbers: Integers) -> None:
    """Give the rows of a bitset new labels: the `numbers` at their old ones."""
    for word in range(len(bits)):
        members = bits[word]
        while members:
            row = np.uint64(64 * word + lowest_bit(members))
            members &= members - np.uint64(1)
            labels[row] = numbers[labels[row]]
