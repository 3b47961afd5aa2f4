"""Where is a model wrong? Search for the rows on which it is too low or too high.

A linear model is fitted to synthetic rents. It cannot know that large flats in the old town cost extra.
Needs scikit-learn and pandas.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import striate

random, rows = np.random.default_rng(0), 10_000
flats = pd.DataFrame(
    {
        "area": random.integers(20, 160, rows),
        "floor": random.integers(0, 12, rows),
        "built": random.integers(1950, 2025, rows),
        "district": random.choice(["old town", "harbour", "north", "south", "airport"], rows),
    }
)
is_grand = (flats["district"] == "old town") & (flats["area"] >= 130)
rent = 200 + 11 * flats["area"] + 8 * flats["floor"] + 900 * is_grand + random.normal(0, 90, rows)

# Each row is predicted by a model that has not seen it.
predicted = cross_val_predict(LinearRegression(), pd.get_dummies(flats), rent)

found = striate.find(flats.assign(rent=rent, predicted=predicted), "rent", prediction="predicted", top=3)
print(found, end="\n\n")

# The weak spot is also the feature that the model lacks.
features = pd.get_dummies(flats).assign(weak_spot=found[0].rule.mask(flats))
repaired = cross_val_predict(LinearRegression(), features, rent)
print(
    f"Mean error: {abs(rent - predicted).mean():.0f}, and {abs(rent - repaired).mean():.0f} with it as a feature."
)
