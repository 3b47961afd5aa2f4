"""A rule reads a file as the search did that found it."""

import numpy as np
import pytest

import striate
from striate.cli import run

ROWS = np.arange(200)
UPPER = ROWS >= 100


def write(path, encoding="utf-8", **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding=encoding)
    return path


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.where(ROWS < 20, 999, ROWS), {"missing_values": ["999"]}),
        ([f"{1 + row // 100}.{100 + row}" for row in ROWS], {"decimal": ","}),
        (np.where(UPPER, "01/03/2024", "04/02/2024"), {"date_format": "%d/%m/%Y"}),
    ],
)
def test_values_keep_their_meaning(tmp_path, x, options):
    path = write(tmp_path / "rows.tsv", x=x, y=UPPER)
    found = striate.find(path, "y", **options)
    found.save(tmp_path / "rules.json")
    upper_bin = striate.discretize(path, "y", **options)["x"].bins[1]
    saved = striate.load_result(tmp_path / "rules.json")[0]
    for rule in (found[0].rule, saved.rule, upper_bin.rule, striate.Rule() & found[0].rule):
        assert rule.mask(path).tolist() == UPPER.tolist()
    assert found[0].rule.mask(striate.read_table(path, **options).to_arrow()).tolist() == UPPER.tolist()


@pytest.mark.parametrize(
    ("x", "other"),
    [
        ([f"{1 + row // 100}.{100 + row}" for row in ROWS], ["2,5", "0,25"] * 100),
        (np.where(UPPER, "01/03/2024", "04/02/2024"), ["25/01/2024", "26/01/2024"] * 100),
    ],
)
def test_a_column_that_is_not_used_still_settles_how_others_are_written(tmp_path, x, other):
    path = write(tmp_path / "rows.tsv", x=x, other=other, y=UPPER)
    rule = striate.find(path, "y")[0].rule
    assert rule.columns == ["x"]
    assert rule.mask(path).tolist() == UPPER.tolist()
    assert striate.find(path, "y", drop_columns="other")[0].rule == rule


def test_the_options_that_a_message_names_can_be_given(tmp_path):
    path = write(tmp_path / "rows.tsv", "cp1252", größe=ROWS, y=UPPER)
    rule = striate.find(path, "y", encoding="cp1252")[0].rule
    binning = striate.discretize(path, "y", encoding="cp1252")
    with pytest.raises(striate.StriateError, match='encoding="cp1252"'):
        rule.mask(path)
    assert rule.mask(path, encoding="cp1252").tolist() == UPPER.tolist()
    assert binning.bin_numbers(path, encoding="cp1252")[:, 0].tolist() == UPPER.tolist()
    assert binning.transform(path, encoding="cp1252")["größe"][0].as_py() == "größe < 100"
    with pytest.raises(striate.StriateError, match="Did you mean 'encoding'"):
        rule.mask(path, encodin="cp1252")
    with pytest.raises(striate.StriateError, match="not a file"):
        rule.mask({"größe": ROWS}, encoding="cp1252")


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([*ROWS[1:], "oops"], "but also 'oops'"),
        ([f"{row} {'kg' if row % 2 else 'lb'}" for row in ROWS], "mixes units"),
        ([f"{row}{'.' if row % 2 else ','}5" for row in ROWS], "mixes decimal points and commas"),
    ],
)
def test_another_type_is_offered_only_where_it_can_be_given(tmp_path, capsys, x, cause):
    old, new = {"x": ROWS, "y": UPPER}, write(tmp_path / "new.tsv", x=x, y=UPPER)
    with pytest.raises(striate.StriateError, match=f"{cause}.*--types x=nominal"):
        striate.find(new, "y")
    found = striate.find(old, "y")
    for use in (found[0].rule.mask, striate.discretize(old, "y").transform):
        with pytest.raises(striate.StriateError, match=f"{cause}(?!.*types)"):
            use(new)
    found.save(tmp_path / "rules.json")
    assert run(["apply", str(tmp_path / "rules.json"), str(new)]) == 2
    message = capsys.readouterr().err
    assert cause in message and "--types" not in message


def test_a_selection_is_applied_with_the_missing_values_that_it_was_made_with(tmp_path):
    path = write(tmp_path / "rows.tsv", x=np.where(ROWS < 20, 999, ROWS), y=UPPER)
    selection = striate.select(path, "y", missing_values=["999"], diagnose=False)
    assert striate.apply(selection, path).to_frame()["x"].null_count == 20


def test_a_selection_reads_its_labels_as_text_again(tmp_path):
    path, codes = tmp_path / "codes.csv", ["1.10", "1.1", "2.50"] * 40
    path.write_text("code,y\n" + "".join(f"{code},{int(code == '1.10')}\n" for code in codes))
    striate.select(path, "y", k=1, types={"code": "nominal"}).save(tmp_path / "selection.json")
    selection = striate.load_result(tmp_path / "selection.json")
    assert selection.transform(path)["code"].to_pylist() == codes
    assert striate.apply(selection, path).to_frame("pyarrow")["code"].to_pylist() == codes
