"""Whether the default search finds what is planted in dates, tags, codes and narrow ranges, and nothing in noise.

python -m benchmarks.conditions [--runs 20] [--noise-runs 200] [--parts planted noise]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import striate
from benchmarks.timing import print_table

TAGS = np.array(["vip", "trial", "eu", "mobile", "beta", "partner"])


def usual_columns(random, rows):
    return {
        "age": random.integers(18, 80, rows),
        "income": random.lognormal(10, 1, rows),
        "plan": random.choice(["free", "plus", "pro"], rows),
    }


def moments(random, rows):
    return np.datetime64("2024-01-01", "s") + random.integers(0, 366 * 86_400, rows)


def weekends(random, rows):
    at = moments(random, rows)
    return {"at": at}, ~np.is_busday(at.astype("M8[D]"))


def hours(random, rows, first, stop):
    """In Tokyo, which is nine hours ahead of UTC."""
    at = moments(random, rows)
    hour = (at.astype("M8[h]").astype(int) + 9) % 24
    return {"at": pa.array(at, pa.timestamp("s", "Asia/Tokyo"))}, (hour - first) % 24 < (stop - first) % 24


def tags(random, rows, separator=None):
    has = random.random((rows, len(TAGS))) < 0.25
    lists = [random.permutation(TAGS[own]).tolist() for own in has]
    return {"tags": pa.array(list(map(separator.join, lists)) if separator else lists)}, has[:, 1]


def zip_codes(random, rows, as_text=False):
    """A twentieth of the codes, with ten rows a code."""
    codes = random.choice(np.arange(10_000, 100_000), rows // 10, replace=False)
    index = random.integers(0, len(codes), rows)
    return {
        "zip": np.char.add("Z", codes.astype(str))[index] if as_text else codes[index]
    }, index < rows // 200


def rare_label(random, rows):
    labels = random.integers(1, 5_000, rows)
    labels[random.choice(rows, 18, replace=False)] = 0
    return {"label": np.char.add("L", random.permutation(5_000).astype(str))[labels]}, labels == 0


def spike(random, rows):
    amount = random.random(rows) * 1_000
    start = random.integers(rows // 10, rows - rows // 10)
    low, high = np.sort(amount)[[start, start + 518]]
    return {"amount": amount}, (low <= amount) & (amount < high)


class Case(NamedTuple):
    """`draw` gives columns and the planted rows. The first rule's Jaccard index must reach `min_overlap`."""

    draw: Callable
    rows: int
    rate: float = 0.5
    min_overlap: float = 1.0


CASES = {
    "weekends": Case(weekends, 10_000),
    "before 05:00": Case(partial(hours, first=0, stop=5), 10_000),
    "22:00 to 02:59": Case(partial(hours, first=22, stop=3), 10_000),
    "a tag in lists": Case(tags, 5_000),
    "a tag in text": Case(partial(tags, separator=";"), 5_000),
    # Ten rows do not tell a code's rate for sure. The best possible list reaches about 0.7.
    "150 of 3,000 zip codes, as numbers": Case(zip_codes, 30_000, min_overlap=0.6),
    "150 of 3,000 zip codes, as text": Case(partial(zip_codes, as_text=True), 30_000, min_overlap=0.6),
    "18 rows with one of 5,000 labels": Case(rare_label, 100_000, 1.0),
    "518 rows among a million numbers": Case(spike, 1_000_000, 0.9, 0.98),
}


def planted(case, seed):
    """A table with the target `y`, and its planted rows."""
    random = np.random.default_rng(seed)
    columns, inside = case.draw(random, case.rows)
    target = random.random(case.rows) < np.where(inside, case.rate, 0.1)
    return pa.table(usual_columns(random, case.rows) | columns | {"y": target}), inside


def mixed(seed, rows=20_000):
    """A table in which a night, a tag, some zip codes and a narrow range of amounts each raise `y`."""
    random = np.random.default_rng(seed)
    amount = random.random(rows) * 1_000
    columns, y = {"amount": amount}, random.normal(size=rows) + 10 * ((amount >= 512.3) & (amount < 514.1))
    for draw in (
        partial(hours, first=22, stop=3),
        partial(tags, separator=";"),
        partial(zip_codes, as_text=True),
    ):
        own, inside = draw(random, rows)
        columns, y = columns | own, y + 3 * inside
    return pa.table(columns | {"y": y})


def overlap(mask, inside):
    return (mask & inside).sum() / (mask | inside).sum()


def recovery(case, seed):
    """The first rule's overlap with the planted rows, and how many more are listed."""
    table, inside = planted(case, seed)
    found = striate.find(table, "y", seed=seed)
    return (overlap(found[0].rule.mask(table), inside), len(found) - 1) if found else (0.0, 0)


NOISE = {
    "10% positives": lambda random, rows: random.random(rows) < 0.1,
    "1% positives": lambda random, rows: random.random(rows) < 0.01,
    "log-normal": lambda random, rows: random.lognormal(size=rows),
    "four classes": lambda random, rows: random.choice(list("abcd"), rows),
}


def noise(kind, seed, rows=10_000):
    """A date, tags, zip codes, labels and numbers, none of which tells anything of `y`."""
    random = np.random.default_rng(seed)
    columns = usual_columns(random, rows) | {"label": np.char.add("L", random.zipf(1.2, rows).astype(str))}
    for draw in (weekends, partial(tags, separator=";"), zip_codes):
        columns |= draw(random, rows)[0]
    return pa.table(columns | {"y": NOISE[kind](random, rows)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--noise-runs", type=int, default=200)
    parser.add_argument("--parts", nargs="+", choices=["planted", "noise"], default=["planted", "noise"])
    arguments = parser.parse_args()
    if "planted" in arguments.parts:
        lines = []
        for name, case in CASES.items():
            overlaps, others = np.transpose([recovery(case, seed) for seed in range(arguments.runs)])
            first = f"{(overlaps >= case.min_overlap).sum()} of {arguments.runs}"
            lines.append([name, first, f"{np.median(overlaps):.3f}", f"{np.count_nonzero(others)}"])
        print_table(["planted", "listed first", "median overlap", "runs with another rule"], lines)
    if "noise" in arguments.parts:
        lines = []
        for kind in NOISE:
            runs = range(arguments.noise_runs)
            listed = [len(striate.find(noise(kind, seed), "y", seed=seed, top=1)) for seed in runs]
            lines.append([kind, f"{np.mean(listed):.1%}"])
        print_table(["noise", "runs with a finding"], lines)


if __name__ == "__main__":
    main()
