from datetime import date, datetime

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


def test_declared_dates_weights_and_comments(read_text):
    content = """@relation r % about it
@attribute day date "MM.dd.yyyy" % American
@attribute at date "yyyy-MM-dd'T'HH:mm"
@attribute share {'5 %', '10%'}
@data % here
01.02.2024, 2024-01-02T03:04, '5 %', {2.5} % heavy
03.04.2024, ?, '10%'
{0 05.06.2024, 1 ?}, {3}
"""
    result = read_text(content, "t.arff")
    assert result.columns == {
        "day": [date(2024, 1, 2), date(2024, 3, 4), date(2024, 5, 6)],
        "at": [datetime(2024, 1, 2, 3, 4), None, None],
        "share": ["5 %", "10%", "5 %"],
        "instance_weight": [2.5, 1, 3],
    }
    assert 'weights="instance_weight"' in result.notes
    with pytest.raises(StriateError, match=r"Line 7 .* not written as %m\.%d\.%Y"):
        read_text(content.replace("03.04", "13.04"), "t.arff")
