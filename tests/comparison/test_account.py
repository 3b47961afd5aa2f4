"""The account adds up, and every figure is that of the rows which its SQL selects."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import striate


def messy_table(seed):
    """Missing values, a region that one group lacks, and changes of both kinds."""
    random, rows = np.random.default_rng(seed), 1_500
    size = np.where(random.random(rows) < 0.1, np.nan, random.lognormal(0, 1, rows).round(2))
    region = random.choice(["north", "south", "o'east", "new", None], rows, p=[0.3, 0.3, 0.2, 0.1, 0.1])
    later = (random.random(rows) < np.where(size > 1, 0.7, 0.3)) | (region == "new")
    items = random.integers(1, 5, rows)
    level = (
        10 + 8 * (size > 1) + 9 * (region == "new") + later * random.uniform(-12, 12) * (region == "south")
    )
    value = np.where(random.random(rows) < 0.03, np.nan, items * level + random.normal(0, 6, rows))
    weight = random.uniform(0.5, 3, rows)
    return pd.DataFrame(
        {"size": size, "region": region, "later": later, "items": items, "value": value, "weight": weight}
    )


@settings(max_examples=12, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10_000),
    asked=st.sampled_from([{}, {"total": True}, {"per": "items"}]),
    weights=st.sampled_from([None, "weight"]),
)
def test_contributions_add_up_and_equal_a_recount_from_their_sql(seed, asked, weights):
    table = messy_table(seed)
    found = striate.compare(
        table, by="later", target="value", weights=weights, columns=["size", "region"], **asked
    )
    database = duckdb.connect()
    database.register("orders", table)
    terms = f"count(*), sum(value * {weights or 1}), sum({asked.get('per', 1)} * {weights or 1})"

    def recount(where):
        query = f"SELECT {terms} FROM orders WHERE value IS NOT NULL AND ({where}) AND later = ?"
        return np.nan_to_num(
            np.array([database.execute(query, [side]).fetchall()[0] for side in (False, True)], float).T
        )

    sizes, amounts, exposures = recount("TRUE")
    whole = amounts if "total" in asked else amounts / exposures
    assert found.overall.value == pytest.approx(whole[1] - whole[0])
    assert found.mix + found.rate == pytest.approx(found.overall.value, rel=1e-12, abs=1e-12)
    assert len(found.contributions) > 1
    assert sum(part.size for part in found.contributions) == sizes.sum() == found.rows
    for part in found.contributions:
        rows, own, exposed = recount(part.sql)
        means = [amount / exposure for amount, exposure in zip(own, exposed, strict=True) if exposure]
        shares, usual = (exposed, 0) if "total" in asked else (exposed / exposures, whole.mean())
        assert [group.size for group in part.groups] == rows.tolist()
        assert part.rate == pytest.approx((means[-1] - means[0]) * shares.mean(), rel=1e-6, abs=1e-9)
        assert part.mix == pytest.approx(
            (shares[1] - shares[0]) * (np.mean(means) - usual), rel=1e-6, abs=1e-9
        )
    for subgroup in found:
        rows, own, exposed = recount(subgroup.sql)
        assert subgroup.size == rows.sum()
        if rows.all():
            assert [group.value for group in subgroup.groups] == pytest.approx(own / exposed)
    named = database.sql(f"SELECT {found.sql()}, count(*) FROM orders WHERE value IS NOT NULL GROUP BY 1")
    assert dict(named.fetchall()) == {part.text: part.size for part in found.contributions}


def test_the_kidney_stones_are_called_a_paradox():
    """Two treatments, of which the better was given to the harder cases."""
    stones = {
        "surgery": ["open"] * 4 + ["puncture"] * 4,
        "stone": ["small", "small", "large", "large"] * 2,
        "cured": [True, False] * 4,
        "patients": [81, 6, 192, 71, 234, 36, 55, 25],
    }
    found = striate.compare(stones, by="surgery", target="cured", counts="patients")
    assert found.overall.value == pytest.approx(289 / 350 - 273 / 350)
    assert found.rate < 0 < found.overall.value
    assert found.is_reversed
    assert "Simpson's paradox" in found.summary
    assert "not a randomised comparison" in found.notes[-1]


def test_a_total_is_explained_by_a_segment_that_only_lost_rows():
    random, rows = np.random.default_rng(0), 6_000
    shop, later = random.choice(list("abcde"), rows), random.random(rows) < 0.5
    table = pd.DataFrame({"shop": shop, "later": later, "paid": random.choice([5.0, 20.0], rows)})
    table = table[~(later & (shop == "c") & (random.random(rows) < 0.6))]
    found = striate.compare(table, by="later", target="paid", total=True)
    assert found.overall.value == pytest.approx(table.groupby("later").paid.sum().diff().iloc[1])
    largest = min(found.contributions, key=lambda part: part.mix)
    assert largest.text == "shop = c"
    assert largest.mix < 0.7 * found.overall.value
    assert "shop = c" in found.summary
