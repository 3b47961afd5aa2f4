import numpy as np
import pandas as pd
import pytest

import striate
from striate.dependence.analysis import Analysis
from striate.dependence.relevance import AdditiveFit


@pytest.mark.parametrize("is_ordered", [False, True])
def test_gains_equal_those_of_least_squares_on_the_rows(random, is_ordered):
    first, second, third, fourth = random.integers(0, [[2], [3], [4], [3]], (4, 900))
    target = (first + second + third + random.integers(0, 2, 900)) // 2
    frame = pd.DataFrame({"a": first, "b": second, "copy": second, "c": third + first, "d": fourth})
    frame = frame.assign(d=frame.d.where(random.random(900) < 0.8), y=np.minimum(target, 2))
    analysis = Analysis.of(striate.read_table(frame, types={"y": "numeric" if is_ordered else "nominal"}))
    scores = frame[["y"]].rank() if is_ordered else pd.get_dummies(frame.y, drop_first=True, dtype=float)
    scores, _ = np.linalg.qr(scores - scores.mean())

    def explained(names):
        indicators = pd.get_dummies(frame[names].fillna(-1).astype(str), dtype=float).to_numpy()
        return np.square(indicators @ np.linalg.lstsq(indicators, scores)[0]).sum()

    fit = AdditiveFit(analysis, analysis.table.index_of("y"))
    fit.add(0)
    fit.add(1)
    gains, dof = fit.gains(np.array([2, 3, 4]))
    expected = [explained(["a", "b", name]) - explained(["a", "b"]) for name in ("copy", "c", "d")]
    assert gains == pytest.approx(expected, abs=1e-9)
    assert list(dof / scores.shape[1]) == [0, 4, 3]
