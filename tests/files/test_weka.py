from datetime import date

import pytest

from striate.errors import StriateError

HEAD = """% A remark
@RELATION test
@attribute 'the size'\tINTEGER [0, 9]
@attribute class{3,1,NA}
@attribute flag {0, 1}
@attribute note string
@attribute day date "yyyy-MM-dd"
@data
"""


def test_dense_and_sparse_rows(read_text):
    result = read_text(HEAD + "1.5, NA, 1, 'a, b', 2024-01-31\n% more\n?,1,0,?,?\n{3 c, 4 ?}\n", "t.arff")
    assert result.columns == {
        "the size": [1.5, None, 0],
        "class": ["NA", "1", "3"],
        "flag": [1, 0, 0],
        "note": ["a, b", None, "c"],
        "day": [date(2024, 1, 31), None, None],
    }
    assert result.notes == ""


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,3,0", "does not have one value"), ("1,100%,0,a,?", "has a value that its attribute")],
)
def test_faults_are_named(read_text, row, cause):
    with pytest.raises(StriateError, match=f"Line 9 of t.arff {cause}"):
        read_text(HEAD + row, "t.arff")
