"""How far the default findings can be trusted: false findings, and planted subgroups.

python -m benchmarks.trust [--runs 200] [--parts noise select power planted dependent customers intervals]
"""

import argparse
from itertools import islice, product

import numpy as np
from scipy.signal import lfilter

import striate
from benchmarks.timing import print_table

NOISE_ROWS = (200, 2_000, 20_000)


def noise_columns(random, rows):
    """Ten columns of every kind."""
    return {
        **{f"x{index}": random.random(rows) for index in range(4)},
        "skewed": random.lognormal(size=rows),
        "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        "count": random.poisson(3, rows),
        "flag": random.random(rows) < 0.3,
        "few": random.choice(list("abcd"), rows),
        "many": random.choice(list("abcdefghijklmnopqrst"), rows),
    }


def _rare(random, inside):
    target = random.random(len(inside)) < np.where(inside, 0.6, 0.02)
    target[random.integers(len(inside))] = True  # A target without any positive is refused.
    return target


# Each draws a target that differs where `inside` is true, in its spread too.
TARGETS = {
    "balanced": lambda random, inside: random.random(len(inside)) < np.where(inside, 0.95, 0.5),
    "2% positives": _rare,
    "log-normal": lambda random, inside: random.lognormal(1.5 * inside),
    "five classes": lambda random, inside: np.where(
        inside & (random.random(len(inside)) < 0.7), "a", random.choice(list("abcde"), len(inside))
    ),
}


def listed_on_noise(kind, rows, seed, planted, top=None):
    """How many subgroups the default search lists, with one planted or with none."""
    random = np.random.default_rng([seed, rows, planted])
    table = noise_columns(random, rows)
    inside = (table["x0"] > 0.4371) & np.isin(table["few"], ["a", "c"]) & planted
    table["y"] = TARGETS[kind](random, inside)
    return len(striate.find(table, "y", seed=seed, top=top or 1 + planted))


def selects_noise(kind, rows, seed):
    random = np.random.default_rng([seed, rows])
    table = noise_columns(random, rows) | {"y": TARGETS[kind](random, np.zeros(rows, bool))}
    return len(striate.select(table, "y", seed=seed, diagnose=False)) > 0


def print_rates(title, happens, runs, sizes):
    rates = [
        [kind, *(f"{np.mean([happens(kind, rows, run) for run in range(runs)]):.1%}" for rows in sizes)]
        for kind in TARGETS
    ]
    print_table([title, *(f"{rows:,} rows" for rows in sizes)], rates)


def recovers_planted(seed, rows=20_000):
    """Whether three groups of 2% each, among 30 columns of noise, all come back with the right columns."""
    random = np.random.default_rng(seed)
    table = {f"noise{index}": random.normal(size=rows) for index in range(20)}
    table |= {f"label{index}": random.choice(list("abcdefghijkl"[: 3 + index]), rows) for index in range(10)}
    a, b, c, d = random.random((4, rows))
    e, f = random.choice(list("abcdefg"), rows), random.normal(size=rows)
    groups = {
        ("a", "b"): (a > 0.8586) & (b < 0.1414),
        ("c", "d"): (c > 0.3127) & (c < 0.4127) & (d > 0.8),
        ("e", "f"): (e == "c") & (f > 1.0803),
    }
    rates = np.where(np.any(list(groups.values()), axis=0), 0.6, 0.1)
    table |= {"a": a, "b": b, "c": c, "d": d, "e": e, "f": f, "y": random.random(rows) < rates}
    masks = {
        tuple(found.rule.columns): found.rule.mask(table) for found in striate.find(table, "y", seed=seed)
    }
    return all(
        names in masks and (masks[names] & group).sum() >= 0.9 * (masks[names] | group).sum()
        for names, group in groups.items()
    )


def customers(random, months=12, effect=0.0, loyalty=1.0, count=500):
    """Rows for each customer and month. With `loyalty` 1 the target is one coin for each customer."""
    fixed = {
        "customer": np.char.add("c", np.arange(count).astype(str)),
        "age": random.integers(18, 80, count),
        "region": random.choice(list("nesw"), count),
        "income": random.lognormal(10, 0.5, count).round(),
    }
    own = np.repeat(np.arange(count), months)
    table = {name: values[own] for name, values in fixed.items()} | {"usage": random.random(len(own))}
    luck = np.sqrt(loyalty) * random.normal(size=count)[own] + np.sqrt(1 - loyalty) * random.normal(
        size=len(own)
    )
    return table | {"y": luck + effect * (table["age"] >= 55) > 0.5}


def without(table, name):
    return {key: values for key, values in table.items() if key != name}


def repeated(random, copies):
    table = noise_columns(random, len(copies)) | {"y": random.random(len(copies)) < 0.3}
    return {name: values.repeat(copies) for name, values in table.items()}


def drifting(random, memory, days=1_000):
    """A date, and independent series with that much memory of the day before: random walks, for 1."""
    series = lfilter([1], [1, -memory], random.normal(size=(4, days)))
    return {"date": np.datetime64("2020-01-01") + np.arange(days), **dict(zip("abcy", series, strict=True))}


# Each gives a table in which no column tells anything about y, and the options to read it with.
DEPENDENT_NOISE = {
    "customers, with their id": lambda random: (customers(random), {}),
    "customers, id dropped": lambda random: (customers(random), {"drop_columns": "customer"}),
    "customers, no id": lambda random: (without(customers(random), "customer"), {}),
    "1 to 30 rows a customer, partly alike": lambda random: (
        customers(random, random.integers(1, 31, 300), loyalty=0.3, count=300),
        {},
    ),
    "every row doubled": lambda random: (repeated(random, np.full(1_000, 2)), {}),
    "a fifth of the rows copied": lambda random: (repeated(random, 1 + (random.random(1_500) < 0.25)), {}),
    "random walks": lambda random: (drifting(random, 1), {}),
    "series with a memory of 0.9": lambda random: (drifting(random, 0.9), {}),
}


def finds_in(kind, seed):
    table, options = DEPENDENT_NOISE[kind](np.random.default_rng(seed))
    return len(striate.find(table, "y", top=1, seed=seed, **options)) > 0


def selects_in(kind, seed):
    table, options = DEPENDENT_NOISE[kind](np.random.default_rng(seed))
    return len(striate.select(table, "y", seed=seed, diagnose=False, **options)) > 0


def finds_age(months, seed):
    found = striate.find(customers(np.random.default_rng(seed), months, effect=0.55), "y", top=1, seed=seed)
    return any("age" in subgroup.rule.columns for subgroup in found)


def interval_of(effect, is_binary, seed, rows=2_000):
    """Whether the first subgroup's interval covers its rows' true mean, and its width over the plain one's."""
    random = np.random.default_rng([seed, is_binary])
    table = noise_columns(random, rows)
    truth = effect * ((table["x0"] > 0.4371) & np.isin(table["few"], ["a", "c"]))
    truth = 0.2 + 0.45 * truth if is_binary else truth
    table["y"] = random.random(rows) < truth if is_binary else truth + random.normal(size=rows)
    for subgroup in striate.find(table, "y", top=1, seed=seed):
        inside, (low, high) = subgroup.rule.mask(table), subgroup.interval
        plain = 2 * 1.96 * table["y"][inside].std() / inside.sum() ** 0.5
        return low <= truth[inside].mean() <= high, (high - low) / plain
    return None


def print_intervals(runs):
    rows = []
    for (name, effect), is_binary in product({"only just found": 0.25, "strong": 0.5}.items(), (True, False)):
        listed = list(
            islice(filter(None, (interval_of(effect, is_binary, seed) for seed in range(20 * runs))), runs)
        )
        covers, widths = np.mean(listed, axis=0)
        rows.append([f"{name}, {'a rate' if is_binary else 'a mean'}", f"{covers:.1%}", f"{widths:.2f}"])
    print_table(["finding", "interval covers", "width over the plain one"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "--parts",
        nargs="+",
        default=["noise", "select", "power", "planted", "dependent", "customers", "intervals"],
    )
    parser.add_argument("--rows", type=int, nargs="+", default=NOISE_ROWS)
    arguments = parser.parse_args()
    runs = arguments.runs
    if "noise" in arguments.parts:
        print_rates(
            "noise: runs that list anything",
            lambda *run: listed_on_noise(*run, False) > 0,
            runs,
            arguments.rows,
        )
        print_rates(
            "one planted: runs that list a second",
            lambda *run: listed_on_noise(*run, True) > 1,
            runs,
            arguments.rows,
        )
    if "select" in arguments.parts:
        print_rates("noise: runs that select anything", selects_noise, runs, arguments.rows)
    if "power" in arguments.parts:
        print_rates(
            "one planted: runs that list a first",
            lambda *run: listed_on_noise(*run, True, 1),
            runs,
            arguments.rows,
        )
    if "planted" in arguments.parts:
        print(
            f"All three planted subgroups came back for {sum(map(recovers_planted, range(20)))} of 20 seeds."
        )
    if "dependent" in arguments.parts:
        rates = [
            [
                kind,
                *(
                    f"{np.mean([lists(kind, run) for run in range(runs)]):.1%}"
                    for lists in (finds_in, selects_in)
                ),
            ]
            for kind in DEPENDENT_NOISE
        ]
        print_table(["dependent noise: runs that list anything", "find", "select"], rates)
    if "customers" in arguments.parts:
        rates = [
            [str(months), f"{np.mean([finds_age(months, run) for run in range(runs)]):.1%}"]
            for months in (1, 12)
        ]
        print_table(["rows for each customer", "runs that find a real effect"], rates)
    if "intervals" in arguments.parts:
        print_intervals(runs)


if __name__ == "__main__":
    main()
