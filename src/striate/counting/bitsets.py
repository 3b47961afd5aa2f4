"""The rows of a pattern as one bit for each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Codes, Integers, Mask
from striate.data.column import CODE_COUNT, CODE_SET_BYTES, CODE_SET_WORDS
from striate.rules.selectors import Pattern, Selector
from striate.runtime.intrinsics import codes_within, lowest_bit, popcount
from striate.runtime.kernel import inlined, kernel
from striate.runtime.threads import parallel_map, shares, threads_for

_WORDS_AT_ONCE = 256
_WORDS_WORTH_A_THREAD = 200_000
_WORDS_COMPARED = 128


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
        return cls(
            len(patterns),
            np.array(uses, np.int64).reshape(-1, 2),
            table_slots[[selector.column for selector in indices]],
            np.frombuffer(code_sets, np.uint64).reshape(-1, CODE_SET_WORDS),
        )

    def rows(self, codes: Codes, active: Bits, out: Bits | None = None) -> Bits:
        """A bitset for each pattern: the active rows that it selects."""
        bits = np.empty((self.size, len(active)), np.uint64) if out is None else out
        threads = threads_for(len(self.uses) * len(active), _WORDS_WORTH_A_THREAD)
        parallel_map(lambda words: _select(codes, active, self, words, bits), shares(len(active), threads))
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
def _runs(code_set: Bits, runs: Codes) -> int:
    """Write a set of codes as runs of (first, last), and return their count."""
    changes, carry = 0, np.uint64(0)
    for word in range(CODE_SET_WORDS):
        change = code_set[word] ^ (code_set[word] << np.uint64(1) | carry)
        carry = code_set[word] >> np.uint64(63)
        while change:
            runs[changes // 2, 1] = CODE_COUNT - 1
            runs[changes // 2, changes % 2] = 64 * word + lowest_bit(change) - changes % 2
            change &= change - np.uint64(1)
            changes += 1
    return (changes + 1) // 2


@kernel
def _select(codes: Codes, active: Bits, patterns: Patterns, words: tuple[int, int], bits: Bits) -> None:
    _, uses, slots, code_sets = patterns
    runs = np.empty((CODE_COUNT // 2, 2), np.uint8)
    found = np.empty((len(slots), _WORDS_AT_ONCE), np.uint64)
    for start in range(words[0], words[1], _WORDS_AT_ONCE):
        size = min(_WORDS_AT_ONCE, words[1] - start)
        for selector in range(len(slots)):
            column, matches = codes[slots[selector], 64 * start :], found[selector]
            matches[:] = 0
            for run in range(_runs(code_sets[selector], runs)):
                low, span = runs[run, 0], np.uint8(runs[run, 1] - runs[run, 0])
                for word in range(size):
                    matches[word] |= codes_within(column, 64 * word, low, span)
        for pattern in range(len(bits)):
            own, source = bits[pattern, start:], active[start:]
            for word in range(size):
                own[word] = source[word]
        for use in range(len(uses)):
            own, source = bits[uses[use, 0], start:], found[uses[use, 1]]
            for word in range(size):
                own[word] &= source[word]


@kernel
def fingerprint(bits: Bits, salt: int) -> Bits:
    """A 64-bit hash of each bitset. Hashes of different blocks, salted differently, may be added."""
    hashes = np.zeros(len(bits), np.uint64)
    for index in range(len(bits)):
        bitset, total = bits[index], np.uint64(0)
        for word in range(len(bitset)):
            mixed = bitset[word] ^ np.uint64(salt + word + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> np.uint64(32)
        hashes[index] = total
    return hashes


@kernel
def nearest_sets(sets: Sets) -> tuple[Integers, Integers, int]:
    """Plan how to reach every new set from a similar one, changing few rows.

    This is Prim's spanning tree, on a sample of the words. Returns the indices of the new sets in
    order, for each new set the number of the one that it starts from, and about how many rows change.
    """
    known, words = sets.known.shape
    count, step = known + len(sets.new), -(-words // _WORDS_COMPARED) or 1
    sample = np.empty((count, -(-words // step)), np.uint64)
    for index in range(count):
        bits = sets.known[index] if index < known else sets.new[index - known]
        for word in range(sample.shape[1]):
            sample[index, word] = bits[word * step]
    distances, nearest = np.full(count, 1 << 62), np.zeros(count, np.int64)
    order, changed = np.arange(count), 0
    for done in range(count):
        if done >= known:
            best = done
            for position in range(done, count):
                if distances[order[position]] < distances[order[best]]:
                    best = position
            order[done], order[best] = order[best], order[done]
            changed += distances[order[done]] * step
        reached = order[done]
        for position in range(max(done + 1, known), count):
            index, distance = order[position], 0
            for word in range(sample.shape[1]):
                distance += popcount(sample[reached, word] ^ sample[index, word])
            if distance < distances[index]:
                distances[index], nearest[index] = distance, reached
    return order[known:] - known, nearest[known:], changed


@kernel
def sizes(bits: Bits) -> Integers:
    counts = np.zeros(len(bits), np.int64)
    for index in range(len(bits)):
        for word in bits[index]:
            counts[index] += popcount(word)
    return counts
