"""A causal forest and the tree that sums it up. Arguments: a case's Parquet file, the .npz to write."""

import sys
import time

import numpy as np
import pandas as pd
from econml.cate_interpreter import SingleTreeCateInterpreter
from econml.dml import CausalForestDML
from lightgbm import LGBMClassifier, LGBMRegressor


def leaves(columns: np.ndarray, y: np.ndarray, group: np.ndarray) -> np.ndarray:
    forest = CausalForestDML(
        model_y=LGBMRegressor(verbose=-1),
        model_t=LGBMClassifier(verbose=-1),
        discrete_treatment=True,
        random_state=0,
    )
    forest.fit(y, group, X=columns)
    return SingleTreeCateInterpreter(max_depth=2).interpret(forest, columns).tree_model_.apply(columns)


def main(path: str, output: str) -> None:
    frame = pd.read_parquet(path)
    y, group = frame.pop("y").to_numpy(float), frame.pop("group").to_numpy()
    columns = pd.get_dummies(frame).to_numpy(float)
    leaves(columns[:500], y[:500], group[:500])  # So that nothing is loaded while the clock runs.
    start = time.perf_counter()
    found = leaves(columns, y, group)
    np.savez(output, seconds=time.perf_counter() - start, masks=[found == leaf for leaf in np.unique(found)])


if __name__ == "__main__":
    main(*sys.argv[1:])
