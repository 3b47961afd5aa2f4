"""Each question on a planted group and on decoys, and its time beside that of a plain numeric target.

A decoy differs from the other rows in all but the figure that is asked for.

python -m benchmarks.questions [--runs 200] [--parts planted decoys time] [--only slope ...] [--data FOLDER]
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet
from scipy.special import expit

import striate
from benchmarks.timing import print_table
from benchmarks.trust import noise_columns

ROWS = 8_000
MIN_JACCARD = 0.8


def claims(random, inside, rate=1.0, exposure=1.0, amounts=False):
    years = random.uniform(0.05, 1, len(inside)) * np.where(inside, exposure, 1)
    counts = random.poisson(0.4 * years * np.where(inside, rate, 1))
    y = random.gamma(0.5 * counts + 1e-300, 2_000) if amounts else counts
    return {"y": y, "years": years}, {"per": "years"}


def forecasts(random, inside, size=1.0):
    """The variance grows with the square of the exposure."""
    forecast = random.lognormal(4, 0.5, len(inside)) * np.where(inside, size, 1)
    return {"y": forecast * random.gamma(10, 0.1, len(inside)), "forecast": forecast}, {"per": "forecast"}


def lifetimes(random, inside, hazard=1.0, follow_up=1.0):
    life = 10 * (random.exponential(size=len(inside)) / np.where(inside, hazard, 1)) ** 0.7
    end = random.uniform(2, 14, len(inside)) * np.where(inside, follow_up, 1)
    return {"y": np.minimum(life, end), "died": life < end}, {"event": "died"}


def sales(random, inside, slope=0.0, level=0.0, noise=1.0, spread=1.0):
    price = 20 + random.normal(size=len(inside)) * np.where(inside, spread, 1) + level * inside
    y = 100 - 2 * price + slope * inside * (price - 20) + 8 * level * inside
    return {"y": y + 4 * random.normal(size=len(y)) * np.where(inside, noise, 1), "price": price}, {
        "slope": "price"
    }


def risks(random, inside, loss=None, factor=1.0, sharpness=1.0):
    """The chances are true, but for a `factor` on those inside."""
    chance = expit((1.5 * random.normal(size=len(inside)) - 1) * np.where(inside, sharpness, 1))
    columns = {"y": random.random(len(inside)) < chance, "p": chance * np.where(inside, factor, 1)}
    return columns, {"prediction": "p", "loss": loss}


def amounts(random, inside, loss=None, shift=0.0, noise=1.0, level=1.0):
    predicted = random.uniform(80, 120, len(inside)) * np.where(inside, level, 1)
    y = predicted * (1 + 0.1 * random.normal(size=len(inside)) * np.where(inside, noise, 1)) + shift * inside
    return {"y": y, "p": predicted}, {"prediction": "p", "loss": loss}


def scores(random, inside, loss, separation=1.5, prevalence=0.3, shift=0.0):
    """Each class has its own distribution of scores, so the error rates and the AUC ignore the prevalence."""
    y = random.random(len(inside)) < np.where(inside, prevalence, 0.3)
    score = (y - 0.5) * np.where(inside, separation, 1.5) + random.normal(size=len(y)) + shift * inside
    return {"y": y, "p": expit(score)}, {"prediction": "p", "loss": loss}


def two_models(random, inside, harm=1.0, noise=1.0):
    truth = random.normal(100, 20, len(inside))
    new, old = truth + 5 * random.normal(size=(2, len(inside))) * np.where(
        inside, [[harm * noise], [noise]], 1
    )
    return {"y": truth, "p": new, "old": old}, {"prediction": "p", "baseline": "old"}


def classes(random, inside, boldness=1.0, sharpness=1.0):
    logits = random.normal(size=(3, len(inside))) * np.where(inside, sharpness, 1)
    y = np.array(list("abc"))[(logits + random.gumbel(size=logits.shape)).argmax(axis=0)]
    chances = np.exp(logits * np.where(inside, boldness, 1))
    columns = dict(zip(["p_a", "p_b", "p_c"], chances / chances.sum(axis=0), strict=True))
    return {"y": y, **columns}, {"prediction": list(columns)}


PLANTED = {
    "per": partial(claims, rate=2.2, exposure=0.7),
    "event": partial(lifetimes, hazard=1.8),
    "slope": partial(sales, slope=-2),
    "bias of probabilities": partial(risks, factor=0.55),
    "bias of numbers": partial(amounts, shift=4),
    "bias of three classes": partial(classes, boldness=2.5),
    "relative": partial(amounts, loss="relative", noise=1.4),
    "false-positive": partial(scores, loss="false-positive", separation=0),
    "false-negative": partial(scores, loss="false-negative", separation=-0.8),
    "auc": partial(scores, loss="auc", separation=0),
    "baseline": partial(two_models, harm=1.5),
}
DECOYS = {
    "per: 5 times the exposure": partial(claims, exposure=5),
    "per: a tenth of the exposure": partial(claims, exposure=0.1),
    "per: amounts, 5 times the exposure": partial(claims, exposure=5, amounts=True),
    "per: forecasts, 5 times as large": partial(forecasts, size=5),
    "event: shorter follow-up": partial(lifetimes, follow_up=0.25),
    "event: longer follow-up": partial(lifetimes, follow_up=4),
    "slope: higher level of both": partial(sales, level=3),
    "slope: more noise": partial(sales, noise=3),
    "slope: wider prices": partial(sales, spread=3),
    "bias of probabilities: more uncertain": partial(risks, sharpness=0.1),
    "bias of numbers: more noise": partial(amounts, noise=3),
    "bias of three classes: more uncertain": partial(classes, sharpness=0.2),
    "relative: higher level": partial(amounts, loss="relative", level=5),
    "false-positive: more positives": partial(scores, loss="false-positive", prevalence=0.8),
    "false-negative: more positives": partial(scores, loss="false-negative", prevalence=0.8),
    "auc: more positives, higher scores": partial(scores, loss="auc", prevalence=0.6, shift=1.3),
    "baseline: harder for both": partial(two_models, noise=3),
}


def drawn(case, seed, rows=ROWS):
    """A table of noise in which the case holds for 15% of the rows, the options that ask for it, and those rows."""
    random = np.random.default_rng([seed, rows])
    table = noise_columns(random, rows)
    inside = (table["x0"] > 0.4371) & (table["few"] == "a")
    columns, options = case(random, inside)
    return table | columns, options | {"seed": seed}, inside


def comes_first(case, seed, rows=ROWS):
    table, options, inside = drawn(case, seed, rows)
    if not (found := striate.find(table, "y", **options)):
        return False
    selected = found[0].rule.mask(table)
    return (selected & inside).sum() >= MIN_JACCARD * (selected | inside).sum()


def lists_something(case, seed, rows=ROWS):
    table, options, _ = drawn(case, seed, rows)
    return len(striate.find(table, "y", **options)) > 0


def time_ratio(case, table, inside, repeats=5):
    """Against a numeric target with a shift in the same rows. The two take turns, and the best of each counts."""
    random = np.random.default_rng(1)
    columns, options = case(random, inside)
    plain = table | {"y": random.normal(size=len(inside)) + 0.4 * inside}
    calls = [partial(striate.find, plain, "y"), partial(striate.find, table | columns, "y", **options)]
    seconds = np.zeros((repeats + 1, 2))
    for repeat, index in np.ndindex(seconds.shape):
        start = time.process_time()
        calls[index]()
        seconds[repeat, index] = time.process_time() - start
    plain_seconds, own = seconds[1:].min(axis=0)
    return f"{own:.2f} s, {own / plain_seconds:.1f}×"


def timed_tables(folder):
    for rows in (20_000, 1_000_000):
        table = noise_columns(np.random.default_rng(0), rows)
        yield f"{rows:,} rows", table, (table["x0"] > 0.4371) & (table["few"] == "a")
    if folder:
        adult = pyarrow.parquet.read_table(folder / "adult.parquet")
        table = dict(zip(adult.column_names[:-1], adult.columns, strict=False))
        yield (
            "adult's columns",
            table,
            (adult["sex"].to_numpy() == "Female") & (adult["age"].to_numpy() >= 35),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--parts", nargs="+", default=["planted", "decoys", "time"])
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the cases' names")
    parser.add_argument("--data", type=Path, help="a folder with adult.parquet, to time on its columns too")
    arguments = parser.parse_args()
    planted, decoys = (
        {name: case for name, case in cases.items() if name.startswith(tuple(arguments.only))}
        for cases in (PLANTED, DECOYS)
    )
    if "planted" in arguments.parts:
        counts = [
            [name, str(sum(comes_first(case, run) for run in range(20)))] for name, case in planted.items()
        ]
        print_table(["planted", "first, of 20 runs"], counts)
    if "decoys" in arguments.parts:
        runs = range(arguments.runs)
        rates = [
            [name, f"{np.mean([lists_something(case, run) for run in runs]):.1%}"]
            for name, case in decoys.items()
        ]
        print_table(["decoy", f"anything listed, of {len(runs)} runs"], rates)
    if "time" in arguments.parts:
        tables = list(timed_tables(arguments.data))
        ratios = [
            [
                name,
                *(
                    time_ratio(case, table, inside, 2 if len(inside) > 1e5 else 5)
                    for _, table, inside in tables
                ),
            ]
            for name, case in planted.items()
        ]
        print_table(["CPU time, and against a plain target", *(title for title, *_ in tables)], ratios)


if __name__ == "__main__":
    main()
