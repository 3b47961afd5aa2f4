"""One timing protocol and one table format for all benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence


def best_time[Result](work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The shortest wall-clock seconds of `repeats` calls, and the last call's result.

    An untimed call comes first, so that neither numba nor a JVM is charged for compiling.
    """
    result = work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table that also lines up in a terminal: labels first, then right-aligned figures."""
    lines = [header, *rows]
    label_width, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * label_width, *(":".rjust(width, "-") for width in widths)])
    for label, *figures in lines:
        cells = [label.ljust(label_width), *map(str.rjust, figures, widths, strict=True)]
        print(f"| {' | '.join(cells)} |")
