import numpy as np
import pandas as pd
import pytest

import striate
from striate.dependence.analysis import Analysis


def one_by_one(analysis, frame, is_active):
    """The weight in each pair of buckets, from each bucket's own rule."""
    masks = []
    for partition in analysis.partitions:
        masks += [rule.mask(frame) for rule in partition.rules]
        masks += [np.zeros(len(frame), bool)] * (len(partition.groups) + 1 - len(partition))
    members = np.array(masks) * is_active
    return (members * frame.w.to_numpy() / frame.w.max()) @ members.T


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_counts_after_any_clicks_equal_a_count_from_scratch(coded_columns, seed, is_weighted):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(coded_columns(seed, rows=500, count=10))
    frame["w"] = random.uniform(0.5, 1, len(frame)) if is_weighted else 1.0
    whole = Analysis.of(striate.read_table(frame, weights="w"))
    rules = [rule for partition in whole.partitions[:3] for rule in partition.rules]
    offsets, off = whole.bucket_map.offsets, []
    for _ in range(25):
        rule = rules[random.integers(len(rules))]
        off = [own for own in off if own != rule] if rule in off else [*off[-2:], rule]
        analysis = whole.switched_off(off)
        is_active = ~np.any([np.zeros(len(frame), bool), *(own.mask(frame) for own in off)], axis=0)
        expected, focus = one_by_one(analysis, frame, is_active), random.integers(4)
        within = analysis.cross([focus]) / analysis.unit
        np.testing.assert_allclose(within, expected[offsets[focus] : offsets[focus + 1]], atol=1e-9)
        if random.random() < 0.3:
            np.testing.assert_allclose(analysis.pairs(), expected, atol=1e-9)
