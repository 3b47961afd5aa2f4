"""Seeded tables with every kind of column."""

import numpy as np
import pyarrow as pa

GRADES = ["low", "mid", "high", "top"]


def messy_table(seed, rows=400):
    """The columns y (binary), amount (numeric) and w (weights) are not for describing rows."""
    random = np.random.default_rng(seed)

    def gappy(values, share=0.15):
        return pa.array(values, mask=random.random(rows) < share)

    x, count, grade = random.normal(size=rows), random.poisson(3, rows), random.integers(0, 4, rows)
    job = random.choice(["admin", "O'Neil", "a, b", "", "a long name of a job, which goes on and on"], rows)
    signal = (x > 0.3) * (count < 4) + 0.5 * (job == "O'Neil") - 0.3 * (grade > 1)
    return pa.table(
        {
            "x": np.where(random.random(rows) < 0.1, np.nan, x),
            "tiny": gappy(random.integers(100, 130, rows) / 1e4),
            "narrow": random.random(rows).astype(np.float32),
            'the "count"': gappy(count),
            "wide": random.integers(-(10**12), 10**12, rows),
            "day": gappy(np.datetime64("2024-01-01") + random.integers(0, 700, rows)),
            "flag": gappy(random.random(rows) < 0.4),
            "job": gappy(job),
            "grade": pa.DictionaryArray.from_arrays(gappy(grade), GRADES, ordered=True),
            "y": random.random(rows) < 0.35 + 0.35 * signal,
            "amount": signal + random.uniform(-1, 1, rows),
            "w": random.uniform(0.1, 3, rows),
        }
    )
