"""A generated table that tells the story of the SmartStripes paper."""

import numpy as np
import pyarrow as pa

from striate.arrays import Floats

LAB_TESTS = ("glucose", "cholesterol", "ferritin", "cortisol")
GAPS_STORY = """\
This table of patients is synthetic. Glucose, cholesterol, ferritin and cortisol are independent and
each worth keeping, but a third of the patients had no blood test, and have -999 in all four.
The other columns are three groups of measures that really are correlated."""


def patients_table(rows: int = 6_000, no_data: float | None = -999, seed: int = 0) -> pa.Table:
    """Synthetic patients, of whom a third have `no_data`, or with None a null, for four independent lab tests."""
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
            **dict(zip(LAB_TESTS, map(lab_test, (95, 190, 90, 14), (0.15, 0.2, 0.5, 0.3)), strict=True)),
            "clinic": random.choice(["North", "South", "East", "West"], rows),
        }
    )
