import json
from datetime import date

import pytest

from striate.data.files import json_lines
from striate.errors import StriateError

RECORDS = [
    {"id": 2**53 + 1, "x": 1.234, "home": None, "typed": "1,5"},
    {"x": None, "id": 2, "home": {"city": "Oslo"}, "tags": ["a"]},
    {"id": 3, "ok": True, "day": "2024-01-31"},
]
COLUMNS = {
    "id": [2**53 + 1, 2, 3],
    "x": [1.234, None, None],
    "typed": [1.5, None, None],
    "home.city": [None, "Oslo", None],
    "tags": [None, '["a"]', None],
    "ok": [None, None, True],
    "day": [None, None, date(2024, 1, 31)],
}


@pytest.mark.parametrize("content", ["\n\n".join(map(json.dumps, RECORDS)), json.dumps(RECORDS, indent=1)])
def test_lines_and_arrays_are_told_by_their_content(read_text, monkeypatch, content):
    monkeypatch.setattr(json_lines, "_BATCH_ROWS", 2)
    assert read_text(content, "records").columns == COLUMNS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": 2,\n{"a": 3}\n', "Line 3 of t.jsonl is not JSON"),
        ('{"a": 1}\n5\n', "Line 2 of t.jsonl is '5', not an object"),
        ('{"a": 1}\n{"a": 2}\n{"a": "lots"}\n', "'lots' in line 3 of t.jsonl"),
        ("[]", "empty"),
        pytest.param("\n".join(f'{{"{n}": 1}}' for n in range(3000)), "3,000 different keys", id="keys"),
    ],
)
def test_faults_are_named(read_text, content, message):
    with pytest.raises(StriateError, match=message):
        read_text(content, "t.jsonl")


@pytest.mark.parametrize("value", ["[" * 100_000 + "]" * 100_000, "1" * 5000], ids=["deep", "long"])
def test_a_value_past_the_limits_of_the_parser(read_text, value):
    with pytest.raises(StriateError, match=r"Line 2 .* as text"):
        read_text(f'{{"a": 1}}\n{{"a": {value}}}\n', "table.jsonl")
