"""Score a boosted model on the columns that Striate, Lasso, mRMR and boosting importance choose inside each fold."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import lars_path
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder, scale

import striate
from benchmarks.timing import print_table

COUNTS = (5, 10, 20)
# Each table's target, the score, and the columns that are no features.
TASKS = {
    "ames": ("SalePrice", "r2", ["Order", "PID"]),
    "communities_crime": (
        "ViolentCrimesPerPop",
        "r2",
        ["state", "county", "community", "communityname", "fold"],
    ),
    "madelon": ("target", "roc_auc", []),
    "golub_leukemia": ("class", "roc_auc", []),
    "kddcup99": ("label", "balanced_accuracy", []),
    "bank": ("y", "roc_auc", []),
}
MIN_CLASS_ROWS = 20

METHOD = """\
Mean ± standard error over {folds} folds, of at most {rows:,} rows. R² for ames and communities_crime, balanced accuracy
for kddcup99, else AUC. The peers get labels target-encoded and gaps filled with the median. The last column is
the best peer's mean less Striate's, in standard errors of that peer's mean."""


def load(name, folder, rows):
    target, score, unused = TASKS[name]
    frame = pd.read_parquet(folder / f"{name}.parquet").drop(columns=unused)
    frame = frame.sample(min(rows, len(frame)), random_state=0)
    if score != "r2":
        frame = frame[frame.groupby(target)[target].transform("size") >= MIN_CLASS_ROWS]
    values = frame.pop(target)
    labels = frame.columns.difference(frame.select_dtypes("number").columns)
    frame = frame.loc[:, frame.nunique() > 1].astype(dict.fromkeys(labels, "category"))
    return frame, values.to_numpy(float) if score == "r2" else values.to_numpy(str), score


def responses(target):
    """The target as numbers: itself, or a flag for each class but the first."""
    return (
        target[:, None] if target.dtype == float else pd.get_dummies(target, drop_first=True).to_numpy(float)
    )


def as_numbers(frame, target):
    """Standardised, with the index of the column that each comes from."""
    kind = "continuous" if target.dtype == float else "auto"
    parts = [
        TargetEncoder(target_type=kind).fit_transform(own.cat.codes.to_numpy()[:, None], target)
        if own.dtype == "category"
        else own.astype(float).fillna(own.median()).to_numpy()[:, None]
        for _, own in frame.items()
    ]
    return scale(np.hstack(parts)), np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])


def by_lasso(numbers, target):
    """In the order in which they enter the path of any response."""
    entries = np.zeros(numbers.shape[1])
    for response in scale(responses(target)).T:
        alphas, _, path = lars_path(numbers, response, method="lasso", max_iter=4 * max(COUNTS))
        entries = np.maximum(entries, ((path != 0) * np.append(alphas[0], alphas[:-1])).max(axis=1))
    return np.argsort(-entries, kind="stable")


def by_mrmr(numbers, target):
    """The F statistic over the mean absolute correlation with those before."""
    varies = numbers.any(axis=0)
    relevance, shared, order = np.zeros(len(varies)), np.zeros(len(varies)), []
    relevance[varies] = (f_regression if target.dtype == float else f_classif)(numbers[:, varies], target)[0]
    for _ in range(min(10 * max(COUNTS), len(varies))):
        scores = relevance / (np.maximum(shared / len(order), 1e-3) if order else 1)
        scores[order] = -1
        order.append(int(scores.argmax()))
        shared += np.abs(numbers[:, order[-1]] @ numbers) / len(numbers)
    return order


def by_boosting(numbers, target):
    model = GradientBoostingRegressor if target.dtype == float else GradientBoostingClassifier
    fitted = model(n_estimators=60, max_depth=5, max_features=0.2, random_state=0).fit(numbers, target)
    return np.argsort(-fitted.feature_importances_, kind="stable")


PEERS = {"Lasso": by_lasso, "mRMR": by_mrmr, "boosting": by_boosting}


def rankings(frame, target):
    ours = striate.select(frame.copy().assign(_y=target), "_y", k=max(COUNTS), diagnose=False, progress=False)
    numbers, owners = as_numbers(frame, target)
    peers = [list(dict.fromkeys(frame.columns[owners[rank(numbers, target)]])) for rank in PEERS.values()]
    return [ours.selected, *peers]


def scores_of(frame, target, score, folds):
    """(folds, counts, methods)."""
    booster = HistGradientBoostingRegressor if score == "r2" else HistGradientBoostingClassifier
    model = booster(max_iter=60, max_leaf_nodes=15, l2_regularization=1, early_stopping=False)
    splitter = (StratifiedKFold if is_classifier(model) else KFold)(folds, shuffle=True, random_state=0)

    def scored(names, train, test):
        model.fit(frame[names].iloc[train], target[train])
        return get_scorer(score)(model, frame[names].iloc[test], target[test])

    scores = []
    for train, test in splitter.split(frame, target):
        ranked = rankings(frame.iloc[train], target[train])
        scores.append([[scored(names[:count], train, test) for names in ranked] for count in COUNTS])
    return np.array(scores)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection_quality", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=20_000)
    arguments, lines = parser.parse_args(), []
    for name in arguments.tables:
        scores = scores_of(*load(name, arguments.folder, arguments.rows), arguments.folds)
        all_errors = scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
        for count, means, errors in zip(COUNTS, scores.mean(axis=0), all_errors, strict=True):
            best = 1 + means[1:].argmax()
            cells = [f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means, errors, strict=True)]
            lines.append(
                [f"{name}, {count}", *cells, f"{(means[best] - means[0]) / max(errors[best], 1e-9):+.1f}"]
            )
    print_table(["table, columns", "Striate", *PEERS, "behind by"], lines)
    print()
    print(METHOD.format(**vars(arguments)))


if __name__ == "__main__":
    main()
