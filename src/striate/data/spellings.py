"""Which cells of a text column are one label: Paris and PARIS are, but the codes aB and Ab are not."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from striate.data.reading import ColumnReading, label_key, plain_spelling, tidied
from striate.errors import listing

MAX_LABELS = 5_000  # More are free text or ids.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])|^(no|ok|ja|si|sí|on|up)$")
_INITIALS = ({"y", "n"}, {"j", "n"}, {"m", "f"}, {"t", "f"})


def has_lookalikes(cells: Collection[str]) -> bool:
    return len({label_key(tidied(cell)) for cell in cells}) < len(cells)


def lookalikes(cells: Iterable[str]) -> list[list[str]]:
    """The groups of cells that may be one label, and alone each other cell that is not tidy."""
    groups = defaultdict(list)
    for cell in cells:
        groups[label_key(tidied(cell))].append(cell)
    return [group for group in groups.values() if len(group) > 1 or tidied(group[0]) != group[0]]


def joined_labels(
    counts: Mapping[str, int], all_cells: Collection[str], keeps_spelling: bool
) -> tuple[dict[str, list[str]], bool]:
    """The cells of each label that has another spelling, and whether letter case keeps some labels apart.

    `counts` has at least the cells that look alike. A label is spelt as most of its cells are.
    """
    groups = lookalikes(counts)
    letters = {cell.casefold() for cell in all_cells if len(cell) == 1 and cell.isalpha()}
    initials = letters if any(letters <= pair for pair in _INITIALS) else set()
    are_codes = any(map(_has_telling_case, groups))
    labels: dict[str, list[str]] = {}
    is_exact = keeps_spelling
    for group in groups:
        key = label_key(tidied(group[0]))
        is_word = not are_codes and (key in initials or _WORD.search(key))
        parts: dict[str, Counter[str]] = defaultdict(Counter)
        for cell in sorted(group):
            label = tidied(cell)
            parts[label if keeps_spelling else key if is_word else plain_spelling(label)][cell] = counts[cell]
        is_exact |= len(parts) > 1
        labels |= {tidied(cells.most_common(1)[0][0]): list(cells) for cells in parts.values()}
    return {label: cells for label, cells in labels.items() if cells != [label]}, is_exact


def joining_notes(readings: Mapping[str, ColumnReading]) -> list[str]:
    examples = {
        name: f"{cell!r} as {label!r}"
        for name, reading in readings.items()
        for label, cells in reading.spellings.items()
        for cell in cells
        if cell != label and len(cells) > 1
    }
    if not examples:
        return []
    return [
        f"Joined spellings of one label in {listing(examples, 5)}, reading {next(iter(examples.values()))}."
    ]


def _has_telling_case(group: Collection[str]) -> bool:
    """People write a word in small letters, in capitals or capitalised, or in its one own way, as McDonald."""
    spellings = {plain_spelling(tidied(cell)) for cell in group}
    odd = {
        word
        for spelling in spellings
        for word in re.findall(r"[^\W\d_]+", spelling)
        if word not in (word.lower(), word.upper(), word.title())
    }
    is_own_way = len({word.casefold() for word in odd}) == len(odd) and all(len(word) > 3 for word in odd)
    return len(spellings) > 1 and not is_own_way
