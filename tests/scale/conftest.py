import logging
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

ROWS = 3_000


@pytest.fixture(scope="session")
def cluster():
    settings = {
        # By default the cluster gives up a worker for good if it is down 15 seconds after any of its deaths.
        "distributed.deploy.lost-worker-timeout": "1h",
        # The cluster lives until the last test, and watching itself would take a seventh of a core.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as started,
    ):
        yield started


@pytest.fixture(scope="session")
def client(cluster):
    with Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture(scope="session")
def frame():
    """Sorted by `region`, so that most partitions lack most regions. The first rows have no `late`."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 90, ROWS),
            "income": random.lognormal(10, 1, ROWS),
            "region": np.sort(random.choice(["east", "north", "south", "west"], ROWS)),
            "grade": pd.Categorical.from_codes(
                random.integers(0, 3, ROWS), ["low", "mid", "high"], ordered=True
            ),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, ROWS), "D"),
            "late": np.where(np.arange(ROWS) < 400, np.nan, random.normal(size=ROWS)),
            "weight": random.uniform(0.5, 2, ROWS),
        }
    )
    lift = ((frame.age < 35) & (frame.region == "north")) | ((frame.grade == "high") & (frame.late > 0.5))
    frame["spend"] = (random.normal(size=ROWS) + 1.5 * lift).mask(random.random(ROWS) < 0.02)
    frame["visits"] = random.normal(size=ROWS) + frame.age / 30
    frame["churn"] = random.random(ROWS) < 0.1 + 0.5 * lift
    frame["plan"] = np.where(
        lift & (random.random(ROWS) < 0.6), "free", random.choice(["free", "plus", "pro"], ROWS)
    )
    return frame


@pytest.fixture(scope="session")
def from_pieces():
    def join(pieces):
        return dd.from_map(
            lambda index: pieces[index], range(len(pieces)), meta=pieces[0][:0], enforce_metadata=False
        )

    return join


@pytest.fixture(scope="session")
def split(from_pieces):
    def into(frame, count):
        """Uneven partitions. From three on, the first is empty."""
        cuts = np.random.default_rng(count).integers(0, len(frame), count - 1)
        cuts[: count // 3 > 0] = 0
        return from_pieces([frame[start:stop] for start, stop in pairwise([0, *sorted(cuts), len(frame)])])

    return into
