"""What the plots of subgroups and of bins draw, also from a result that was saved."""

import io

import numpy as np
import pytest

import striate

TABLE = striate.demo_table(3_000)


def drawn(result, tmp_path):
    result.save(tmp_path / "result.json")
    page = striate.load_result(tmp_path / "result.json").plot()
    page.savefig(io.BytesIO(), dpi=30)
    return page


def test_rates_with_their_intervals(tmp_path):
    found = striate.find(TABLE, "churned", holdout=0.3)
    [axes] = drawn(found, tmp_path).axes
    lines = [tuple(line.get_xdata()) for line in axes.lines]
    _, *texts, last = (text.get_text().replace("\n", " ") for text in axes.get_yticklabels())
    assert last.startswith("everyone else")
    for number, (subgroup, text) in enumerate(zip(found, texts, strict=True), 1):
        assert text.startswith(f"#{number}  {subgroup.text}")
        assert subgroup.interval in lines and subgroup.holdout.profiles[0].interval in lines


def test_shares_of_classes(tmp_path):
    found = striate.find(TABLE, "contract", alpha=None, top=2)
    [axes] = drawn(found, tmp_path).axes
    assert [text.get_text() for text in axes.get_legend().texts] == ["monthly", "two-year", "yearly"]
    assert [bars[1].get_width() for bars in axes.containers] == pytest.approx(found[0].profiles[0].shares)


@pytest.mark.parametrize(("target", "panels"), [("bill", 2), (["bill", "age", "churned"], 3)])
def test_distributions(target, panels, tmp_path):
    page = drawn(striate.find(TABLE, target, alpha=None, top=3), tmp_path)
    assert len(page.axes) == panels
    assert max(len(axes.patches) for axes in page.axes) == 2 * 5


def test_long_lists_long_rules_and_dollar_signs(tmp_path):
    names = [f"${name}_$" + "long" * 20 for name in TABLE.column_names]
    found = striate.find(
        TABLE.rename_columns(names), names[1], alpha=None, ranking="quality", prune=False, top=25
    )
    page = drawn(found, tmp_path)
    assert "the first 20 of 25" in page.get_suptitle()
    assert page.axes[0].get_position().width > 0.35


def test_nothing_found(tmp_path):
    assert "Nothing stands out" in drawn(striate.find(TABLE, "paperless"), tmp_path).get_suptitle()


@pytest.mark.parametrize("target", ["churned", "region"])
def test_bins_over_their_histogram(target, tmp_path):
    binning = striate.discretize(TABLE, target, types={"contract": ["monthly", "yearly", "two-year"]})
    page = drawn(binning, tmp_path)
    assert len(page.axes) == len(binning)
    for column in binning:
        [axes] = [axes for axes in page.axes if axes.get_title("left").startswith(column.name)]
        levels = [line.get_ydata()[0] for line in axes.lines[: len(column.bins)]]
        assert levels == [bin.mean if target == "churned" else bin.quality for bin in column.bins]
        assert sum(column.histogram.rows) == sum(bin.size for bin in column.present_bins)


def test_the_stored_histogram_has_the_shape_of_the_column():
    x = np.arange(8_000) % 80
    outline = striate.discretize({"x": np.append(x, x[x >= 60]), "y": np.append(x, x[x >= 60]) >= 20}, "y")[
        "x"
    ].histogram
    assert outline.rows == (200,) * 30 + (400,) * 10
    assert (outline.bounds, outline.labels) == ((0, 10, 40), ("0", "20", "79"))
