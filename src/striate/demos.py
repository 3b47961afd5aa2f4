"""A generated table with known answers, to try Striate on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from striate.subgroups.find import find
from striate.subgroups.result import Subgroups

PLANTED_STORY = """\
This table of customers is synthetic. 8% of them churn, except in three planted groups:
  60% of those on a monthly contract with a tenure of under 6 months
  50% of those with 4 or more support calls and a bill of 80 or more
  45% of those aged 25 to 34 in the North or the Islands"""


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
