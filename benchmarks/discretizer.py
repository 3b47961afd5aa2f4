"""Held-out AUC of logistic regression on binned numeric columns.

    python -m benchmarks.discretizer FOLDER

FOLDER holds adult.parquet and bank.parquet. Bins are fitted within each of five folds.
"""

import argparse
import warnings

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

from benchmarks.tasks import load_task
from benchmarks.timing import print_table
from striate.sklearn import FlexiDiscretizer

TASKS = ("adult", "bank")
STEPS = {
    "`FlexiDiscretizer()`: five bins, by `kl`": FlexiDiscretizer(),
    "five bins of equal frequency, by `KBinsDiscretizer`": KBinsDiscretizer(5),
    "five bins of equal frequency, by Striate": FlexiDiscretizer(binning="equal-frequency"),
    "FLEXI as published: its own count, by `wracc`": FlexiDiscretizer(None, measure="wracc"),
    "no bins, standardised": StandardScaler(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    folder = parser.parse_args().folder
    warnings.filterwarnings("ignore", "Bins whose width are too small")

    tasks = [load_task(name, folder) for name in TASKS]
    tables = [
        (task.frame.drop(columns=task.target).select_dtypes("number"), task.target_values()) for task in tasks
    ]
    folds, rows = StratifiedKFold(5, shuffle=True, random_state=0), []
    for name, step in STEPS.items():
        model = make_pipeline(step, LogisticRegression(max_iter=1000))
        scores = [
            cross_val_score(model, X, y, scoring="roc_auc", cv=folds, error_score="raise") for X, y in tables
        ]
        rows.append([name, *(f"{score.mean():.3f} ± {score.std(ddof=1):.3f}" for score in scores)])
    print_table(["features", *TASKS], rows)


if __name__ == "__main__":
    main()
