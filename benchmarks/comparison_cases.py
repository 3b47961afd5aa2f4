"""Comparisons with a known answer, planted in the columns of public tables. Peers read this file too."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
MIN_JACCARD = 0.8
VISITS = 5


@dataclass(frozen=True)
class Case:
    """`frame` has the target `y` and the 0/1 column `group`. The masks are the planted rows, if there are any."""

    frame: pd.DataFrame
    by_rate: Mask | None
    by_mix: Mask | None = None


def jaccard(first: Mask, second: Mask) -> float:
    return float((first & second).sum() / max((first | second).sum(), 1))


def _people(table: pd.DataFrame, rows: int, repeated: bool, random: np.random.Generator) -> pd.DataFrame:
    """With `repeated`, each person has several rows and a `customer_id`."""
    visits = VISITS if repeated else 1
    chosen = random.choice(len(table), rows // visits, replace=False).repeat(visits)
    frame = table.iloc[chosen].reset_index(drop=True)
    return frame.assign(customer_id=np.arange(rows) // visits) if repeated else frame


def ab_test(
    folder: Path, seed: int, planted: bool = True, treated: float = 0.5, repeated: bool = False
) -> Case:
    """The treatment adds 3 points, and if `planted` 12 more for men up to 35. Customers are assigned whole."""
    random, rows, visits = np.random.default_rng(seed), 20_000, VISITS if repeated else 1
    frame = _people(pd.read_parquet(folder / "adult.parquet").drop(columns="income"), rows, repeated, random)
    group = (random.random(rows // visits) < treated).repeat(visits)
    young_men = ((frame["sex"] == "Male") & (frame["age"] <= 35)).to_numpy()
    rate = (
        0.15
        + 0.35 * (frame["education-num"] >= 13)
        + 0.25 * (frame["marital-status"] == "Married-civ-spouse")
    )
    if repeated:
        rate += random.choice([-0.14, 0.14], rows // visits).repeat(visits)
    y = random.random(rows) < rate + group * (0.03 + 0.12 * planted * young_men)
    return Case(frame.assign(group=group.astype(int), y=y.astype(int)), young_men if planted else None)


def periods(
    folder: Path, seed: int, planted: bool = True, later: float = 1.0, repeated: bool = False
) -> Case:
    """More graduates in the later period, and if `planted` 6 less for managers with a mortgage.

    `later` scales the later period's size. A customer has rows in both, and a level and a change of their own.
    """
    random, rows = np.random.default_rng(seed), 40_000
    frame = _people(pd.read_parquet(folder / "bank.parquet").drop(columns="y"), rows, repeated, random)
    tertiary = (frame["education"] == "tertiary").to_numpy()
    managers = ((frame["job"] == "management") & (frame["housing"] == "yes")).to_numpy()
    group = random.random(rows) < later * np.where(tertiary, 0.6, 0.45)
    y = 50 + 30 * tertiary + 10 * (frame["marital"] == "single") + random.normal(0, 20, rows)
    if repeated:
        level, change = random.normal(0, 15, (2, rows // VISITS)).repeat(VISITS, axis=1)
        y += level + group * change
    y -= 6 * planted * group * managers
    return Case(frame.assign(group=group.astype(int), y=y), managers if planted else None, tertiary)


CASES = {"A/B": ab_test, "periods": periods}
