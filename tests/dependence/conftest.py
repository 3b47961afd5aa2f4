import numpy as np
import pytest


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def coded_columns():
    """Makes correlated columns of a few frequent values, so that each value is a bucket, some with gaps."""

    def make(seed, rows=300, count=6):
        random = np.random.default_rng(seed)
        factor = random.normal(size=rows)
        columns = {}
        for index in range(count):
            values = random.uniform(0, 2) * factor + random.normal(size=rows)
            codes = (values.argsort().argsort() * random.integers(2, 6) // rows).tolist()
            gaps = random.random(rows) < random.choice([0, 0.2])
            spell = str if index % 2 else int
            columns[f"c{index}"] = [
                None if gap else spell(code) for code, gap in zip(codes, gaps, strict=True)
            ]
        return {
            name: [f"v{v}" if isinstance(v, str) else v for v in values] for name, values in columns.items()
        }

    return make
