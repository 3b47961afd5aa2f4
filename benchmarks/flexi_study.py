"""The study of the FLEXI paper: mean quality of the top 50 subgroups, and time, by binning and measure.

    python -m benchmarks.flexi_study FOLDER [--tables adult bank] [--measures wracc kl] [--once]

FOLDER holds the public tables as Parquet files. `--once` bins the whole table only, not each subgroup.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

import pandas as pd

import striate
from benchmarks.timing import print_table

SEARCH = {
    "ranking": "quality",
    "alpha": None,
    "prune": False,
    "max_values": 1,
    "width": 50,
    "depth": 3,
    "top": 50,
}
# β is FLEXI's own parameter. The others keep the finest cuts that Striate has.
BINNINGS = {
    "flexi": {"micro_bins": 20},
    "flexi-total": {"micro_bins": 20},
    "equal-frequency": {},
    "equal-width": {},
    "mdl": {},
    "mdl-histogram": {},
    "ipd": {},
    "roc": {},
    "best-interval": {},
}
# A table's binary target and its positive value, its classes, a number, and the numbers for `quadratic`.
SINGLE = {
    "adult": ("income", ">50K", "income", "hours-per-week", ["age", "hours-per-week"]),
    "bank": ("y", "yes", "y", "balance", ["balance", "duration"]),
    "covertype": ("Lodgepole_Pine", 1, "Lodgepole_Pine", "Elevation", ["Elevation", "Slope"]),
    "kddcup99": ("label", "normal", "label", "count", ["count", "srv_count"]),
    "drive_2k": ("class", 1, "class", "f1", ["f1", "f2"]),
    "year_msd_1k": ("decade", 2000, "decade", "year", ["year"]),
}
# How many of the last columns are targets, and the measures that suit them.
SEVERAL = {
    "emotions": (6, ("kl", "hellinger")),
    "water_quality": (14, ("kl", "hellinger", "quadratic")),
    "energy_efficiency": (2, ("quadratic",)),
    "bike_hour": (2, ("quadratic",)),
}
MEASURES = ("wracc", "contrast", "zscore", "kl", "hellinger", "quadratic")


def task(folder, table, measure):
    """The rows and the options that pose the question, or None if the measure does not suit the table."""
    if measure not in SEVERAL.get(table, (0, MEASURES))[1]:
        return None
    frame = pd.read_parquet(folder / f"{table}.parquet")
    if table == "bike_hour":  # The total gives both targets away, and the others number the rows.
        frame = frame.drop(columns=["cnt", "instant", "dteday"])
    if table == "year_msd_1k" and measure not in ("zscore", "quadratic"):
        frame["decade"] = frame.pop("year") // 10 * 10
    if table in SEVERAL:
        return frame, {"target": list(frame)[-SEVERAL[table][0] :]}
    binary, positive, classes, number, numbers = SINGLE[table]
    if measure in ("wracc", "contrast"):
        return frame, {"target": binary, "positive": positive}
    if measure == "zscore":
        return frame, {"target": number, "direction": "higher"}
    return frame, {"target": numbers if measure == "quadratic" else classes}


def run(frame, **options):
    """The mean quality and the seconds, or None if the binning does not fit the target."""
    try:
        striate.find(
            frame.sample(500, random_state=0), **options | {"width": 1, "top": 1}
        )  # Loads the kernels.
    except striate.StriateError as error:
        if "does not fit" in str(error):
            return None
        raise
    start = time.perf_counter()
    found = striate.find(frame, **options)
    return fmean([subgroup.quality for subgroup in found] or [0]), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", choices=[*SINGLE, *SEVERAL], default=[*SINGLE, *SEVERAL])
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--once", action="store_true")
    arguments = parser.parse_args()
    for measure in arguments.measures:
        common, outcomes = SEARCH | {"measure": measure, "local": not arguments.once, "progress": False}, {}
        for table in arguments.tables:
            if posed := task(arguments.folder, table, measure):
                outcomes[table] = [
                    run(posed[0], binning=name, **posed[1], **common, **own) for name, own in BINNINGS.items()
                ]
        for field, (title, form) in enumerate([("quality", "#.3g"), ("seconds", ".2f")] if outcomes else []):
            lines = [
                [table, *(format(cell[field], form).rstrip(".") if cell else "–" for cell in cells)]
                for table, cells in outcomes.items()
            ]
            print_table([f"{measure}, {title}", *BINNINGS], lines)
            print(flush=True)


if __name__ == "__main__":
    main()
