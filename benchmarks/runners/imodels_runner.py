"""Fit FIGS and a decision tree of ten splits on a task's even rows, and save what they predict for the odd ones."""

import sys

import numpy as np
import pandas as pd
from imodels import FIGSRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.tasks import load_task

if __name__ == "__main__":
    name, folder, output = sys.argv[1:]
    task = load_task(name, folder)
    columns = pd.get_dummies(task.frame.drop(columns=task.target)).fillna(-1).to_numpy(float)
    models = {
        "figs": FIGSRegressor(max_rules=10),
        "tree": DecisionTreeRegressor(max_leaf_nodes=11, random_state=0),
    }
    target = task.target_values()
    np.savez(
        output,
        **{
            key: np.ravel(model.fit(columns[::2], target[::2]).predict(columns[1::2]))
            for key, model in models.items()
        },
    )
