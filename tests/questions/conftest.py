import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax


@pytest.fixture(scope="session")
def policies():
    """One table for every question. Each differs where `channel` is web."""
    random, rows = np.random.default_rng(0), 2_500
    table = pd.DataFrame(
        {
            "channel": random.choice(["web", "agent", "phone"], rows),
            "age": random.integers(18, 80, rows),
            "w": random.uniform(0.3, 3, rows),
            "years": random.uniform(0.1, 1, rows),
        }
    )
    is_web = (table.channel == "web").to_numpy()
    life, end = random.exponential(20, rows) / (1 + is_web), random.uniform(3, 40, rows)
    price = 100 + table.age / 10 + random.normal(0, 3, rows)
    chance = expit(random.normal(-0.5, 1.5, rows))
    chances = softmax(random.normal(size=(rows, 3)), axis=1)
    shown = softmax(np.log(chances) * np.where(is_web, 4, 1)[:, None], axis=1)
    return table.assign(
        claims=random.poisson(table.years * (0.5 + is_web)),
        time=np.minimum(life, end),
        months=np.ceil(np.minimum(life, end)),
        died=life < end,
        price=price,
        sales=500 - (2 + 2 * is_web) * (price - 105) + random.normal(0, 8, rows),
        forecast=500 - 2 * (price - 105) - 6 * is_web,
        old_forecast=500 - 2 * (price - 105),
        y=random.random(rows) < chance,
        p=np.where(is_web, random.uniform(0.2, 0.95, rows), chance).round(3),
        old_p=chance,
        kind=np.array(["cat", "dog", "fox"])[
            (np.log(chances) + random.gumbel(size=(rows, 3))).argmax(axis=1)
        ],
        p_cat=shown[:, 0],
        p_dog=shown[:, 1],
        p_fox=shown[:, 2],
    )
