"""Which columns to cluster on? Select a few that stand in for all.

The shoppers are synthetic: four kinds, by how much they spend and how often they come. Spending is recorded
in twelve ways and visits in one, so on all columns k-means sees only the spending.
Needs scikit-learn and pandas.
"""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import striate
from striate.sklearn import StripeSelector

random, rows = np.random.default_rng(0), 4_000
spends, visits = random.integers(0, 2, (2, rows))
spending, visiting = random.normal(4 * spends, 1), random.normal(5 * visits, 1)
shoppers = pd.DataFrame(
    {f"spent_in_month_{month}": random.normal(spending, 0.3) for month in range(1, 13)}
    | {"store_visits": visiting}
)

print(striate.select(shoppers, k=2), end="\n\n")

for name, selection in {"all columns": "passthrough", "two selected columns": StripeSelector(k=2)}.items():
    model = make_pipeline(selection, StandardScaler(), KMeans(4, n_init=3, random_state=0))
    agreement = adjusted_rand_score(2 * spends + visits, model.fit_predict(shoppers))
    print(f"Agreement with the four kinds, on {name}: {agreement:.2f}")
