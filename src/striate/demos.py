"""Generated tables with known answers, to try Striate on."""

from copy import replace

import numpy as np
import pyarrow as pa

from striate.arrays import Floats
from striate.subgroups.find import find
from striate.subgroups.result import Subgroups

PLANTED_STORY = """\
This table of customers is synthetic. 8% of them churn, except in three planted groups:
  60% of those on a monthly contract with a tenure of under 6 months
  50% of those with 4 or more support calls and a bill of 80 or more
  45% of those aged 25 to 34 in the North or the Islands"""

ORDERS_STORY = """\
This table of orders is synthetic. From May to June, two things were planted:
  orders by app, which are smaller, grow from 20% to 35% of all
  orders by members in the North become 12 smaller"""

LAB_TESTS = ("glucose", "cholesterol", "ferritin", "cortisol")
GAPS_STORY = """\
This table of patients is synthetic. Glucose, cholesterol, ferritin and cortisol are independent and
each worth keeping, but a third of the patients had no blood test, and have -999 in all four.
The other columns are three groups of measures that really are correlated."""


def demo_table(rows: int = 20_000, seed: int = 0) -> pa.Table:
    """Synthetic customers, of whom three planted groups churn more often than the rest."""
    random = np.random.default_rng(seed)
    age, tenure = random.integers(18, 81, rows), random.integers(0, 60, rows)
    calls, bill = random.poisson(2.0, rows), random.lognormal(4.2, 0.4, rows).round(2)
    contract = random.choice(["monthly", "yearly", "two-year"], rows, p=[0.5, 0.3, 0.2])
    region = random.choice(["North", "South", "East", "West", "Centre", "Islands"], rows)
    planted = [
        (contract == "monthly") & (tenure < 6),
        (calls >= 4) & (bill >= 80),
        (age >= 25) & (age <= 34) & np.isin(region, ["North", "Islands"]),
    ]
    churned = random.random(rows) < np.select(planted, [0.6, 0.5, 0.45], 0.08)
    return pa.table(
        {
            "age": age,
            "region": region,
            "contract": contract,
            "tenure": tenure,
            "bill": bill,
            "support_calls": calls,
            "paperless": random.random(rows) < 0.6,
            "last_visit": np.datetime64("2025-01-01") + random.integers(0, 365, rows),
            "satisfaction": pa.array(random.integers(1, 11, rows), mask=random.random(rows) < 0.2),
            "churned": np.where(churned, "yes", "no"),
        }
    )


def demo() -> Subgroups:
    """The subgroups of `demo_table`, at default settings."""
    found = find(demo_table(), target="churned")
    return replace(found, notes=["The table is synthetic: Striate generated it.", *found.notes])


def orders_table(rows: int = 20_000, seed: int = 0) -> pa.Table:
    """Synthetic orders of two months, whose mean value falls by a change of mix and by one of rate."""
    random = np.random.default_rng(seed)
    day = np.datetime64("2025-05-01") + random.integers(0, 61, rows)
    is_june = day >= np.datetime64("2025-06-01")
    by_app = random.random(rows) < np.where(is_june, 0.35, 0.2)
    region = random.choice(["North", "South", "East", "West"], rows)
    is_member, age = random.random(rows) < 0.5, random.integers(18, 81, rows)
    usual = 70 - 25 * by_app + 15 * is_member + age / 5 - 12 * (is_june & is_member & (region == "North"))
    return pa.table(
        {
            "day": day,
            "month": np.where(is_june, "June", "May"),
            "channel": np.where(by_app, "app", random.choice(["web", "store"], rows)),
            "region": region,
            "customer": np.where(is_member, "member", "guest"),
            "age": age,
            "items": 1 + random.poisson(2, rows),
            "value": (usual * random.gamma(16, 1 / 16, rows)).round(2),
        }
    )


def patients_table(rows: int = 6_000, no_data: float | None = -999, seed: int = 0) -> pa.Table:
    """Synthetic patients, of whom a third have `no_data`, or with None a null, for four independent lab tests.

    This is the story of the SmartStripes paper.
    """
    random = np.random.default_rng(seed)
    build, pressure, fitness = random.normal(size=(3, rows))
    untested = random.random(rows) < 1 / 3

    def measure(factor: Floats, mean: float, spread: float) -> Floats:
        return np.asarray((mean + spread * (0.95 * factor + 0.3 * random.normal(size=rows))).round(1))

    def lab_test(median: float, spread: float) -> pa.Array:
        values = (median * random.lognormal(0, spread, rows)).round(1)
        return (
            pa.array(values, mask=untested)
            if no_data is None
            else pa.array(np.where(untested, no_data, values))
        )

    return pa.table(
        {
            "weight": measure(build, 78, 12),
            "waist": measure(build, 90, 10),
            "body_fat": measure(build, 27, 5),
            "systolic": measure(pressure, 125, 14),
            "diastolic": measure(pressure, 80, 9),
            "resting_pulse": measure(-fitness, 70, 9),
            "oxygen_uptake": measure(fitness, 38, 7),
            "active_minutes": measure(fitness, 60, 12),
            "glucose": lab_test(95, 0.15),
            "cholesterol": lab_test(190, 0.2),
            "ferritin": lab_test(90, 0.5),
            "cortisol": lab_test(14, 0.3),
            "clinic": random.choice(["North", "South", "East", "West"], rows),
        }
    )
