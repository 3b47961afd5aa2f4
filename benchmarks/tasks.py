"""The reference tasks, and the search on which subgroup discovery tools are compared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TASK_NAMES = ("adult", "bank", "bike", "flights", "covertype")
ORDINARY_NAMES = ("telco", "energy", "ames", "madelon")

# The beam search of the literature, which every peer can do: no testing, pruning or distinct ranking.
PLAIN_SEARCH: dict[str, Any] = {
    "ranking": "quality",
    "alpha": None,
    "prune": False,
    "direction": "higher",
    "max_values": None,
    "width": 50,
    "depth": 3,
    "top": 50,
    "min_size": 0.01,
}


@dataclass(frozen=True)
class Task:
    """A table and its question. `positive` is None for a numeric target."""

    name: str
    frame: pd.DataFrame
    target: str
    positive: str | int | None
    measure: str

    def target_values(self) -> NDArray[np.float64]:
        """The target as a number for each row: 1 and 0 if it is binary."""
        column = self.frame[self.target]
        return (column if self.positive is None else column == self.positive).to_numpy(dtype=np.float64)

    def quality(self, mask: NDArray[np.bool_]) -> float:
        """The task's measure on these rows, by one formula for all tools."""
        values = self.target_values()
        shift = values[mask].mean() - values.mean()
        if self.measure == "wracc":
            return float(mask.mean() * shift)
        return float(np.sqrt(mask.sum()) * shift / values.std())


def load_task(name: str, folder: str | Path) -> Task:
    """Read a reference task from a folder of Parquet files, without the columns that give its target away."""

    def read(table: str) -> pd.DataFrame:
        return pd.read_parquet(Path(folder) / f"{table}.parquet")

    match name:
        case "adult":
            return Task(name, read("adult"), "income", ">50K", "wracc")
        case "bank":
            return Task(name, read("bank"), "y", "yes", "wracc")
        case "bike":
            hours = read("bike_hour").drop(columns=["casual", "registered", "instant", "dteday"])
            return Task(name, hours, "cnt", None, "zscore")
        case "flights":
            return Task(name, _mark_late_flights(read("flights")), "late", 1, "wracc")
        case "covertype":
            return Task(name, read("covertype"), "Lodgepole_Pine", 1, "wracc")
        case "telco":
            customers = pd.read_csv(Path(folder) / "raw" / "Telco-Customer-Churn.csv", na_values=" ")
            return Task(name, customers.drop(columns="customerID"), "Churn", "Yes", "wracc")
        case "energy":
            return Task(name, read("energy_efficiency"), "cooling_load", None, "zscore")
        case "ames":
            return Task(name, read("ames").drop(columns="PID"), "SalePrice", None, "zscore")
        case "madelon":
            return Task(name, read("madelon"), "target", 1, "wracc")
        case "coarse":
            return Task(name, _coarse_table(), "y", 1, "wracc")
    raise ValueError(f"There is no task {name!r}. Choose from {', '.join(TASK_NAMES + ORDINARY_NAMES)}.")


def _coarse_table(rows: int = 20_000) -> pd.DataFrame:
    """Nine columns of five values each. So little is counted that a search's fixed cost shows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 5, (rows, 9)), columns=[f"x{index}" for index in range(9)])
    return frame.assign(y=(random.random(rows) < 0.2 + 0.3 * (frame.x0 > 2) * (frame.x1 < 2)).astype(int))


def _mark_late_flights(flights: pd.DataFrame) -> pd.DataFrame:
    arrived = flights.dropna(subset="arr_delay").reset_index(drop=True)
    known_afterwards = ["arr_delay", "dep_delay", "dep_time", "arr_time", "air_time"]
    late = (arrived["arr_delay"] > 15).astype(int)
    return arrived.drop(columns=[*known_afterwards, "year", "time_hour", "tailnum"]).assign(late=late)
