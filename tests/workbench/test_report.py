import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
from playwright.sync_api import expect

import striate
from striate.cli import run
from striate.workbench import page as recording


def recorded(report):
    return json.loads(re.search('id="striate-recording">(.*?)</script>', report.html)[1])


def test_it_does_not_grow_with_the_rows():
    small, large = (len(striate.report(striate.demo_table(rows)).html) for rows in (5_000, 100_000))
    assert large < 1.2 * small


def test_it_names_no_rare_value_and_no_folder(tmp_path):
    random = np.random.default_rng(0)
    doctors = ["common"] * 300 + ["usual"] * 290 + [f"private-{number % 5}" for number in range(10)]
    table = pa.table(
        {"doctor": doctors, "ward": [name[0] for name in doctors], "pay": random.normal(size=600)}
    )
    (folder := tmp_path / "private-folder").mkdir()
    pyarrow.csv.write_csv(table, folder / "visits.csv")
    for target in (None, "doctor", "ward"):
        html = striate.report(folder / "visits.csv", target=target).html
        assert "usual" in html
        assert "private-" not in html
        assert not any(repr(value) in html for value in table["pay"].to_pylist())


def test_a_wide_table_keeps_the_most_telling_foci(patients, monkeypatch):
    monkeypatch.setattr(recording, "MAX_COUNTS", 5000)
    foci = [
        picture["stripes"]["focus"]
        for picture in recorded(striate.report(patients, focus="clinic"))["pictures"]
    ]
    assert foci[:2] == ["clinic", "glucose"]
    assert len(foci) < patients.num_columns


def test_the_command_never_writes_over_its_input(patients, tmp_path, capsys):
    pyarrow.csv.write_csv(patients, data := tmp_path / "patients.csv")
    assert run(["report", str(data), "--output", str(data)]) == 2
    assert "also an input" in capsys.readouterr().err


def test_it_works_offline(customers, tmp_path, watched_page):
    pyarrow.csv.write_csv(customers, data := tmp_path / "customers.csv")
    file = tmp_path / "report.html"
    assert run(["report", str(data), "--target", "churned", "--output", str(file)]) == 0
    page, requests = watched_page, []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())

    expect(page.get_by_role("table", name="Subgroups")).to_contain_text(striate.find(data, "churned")[0].text)
    page.get_by_role("tab", name="Stripes").click()
    page.get_by_role("button", name="Focus on contract").click()
    expect(page.get_by_role("switch", name="contract = monthly")).to_be_visible()
    page.locator(".cells").hover(position={"x": 10, "y": 10})
    expect(page.get_by_role("tooltip")).to_contain_text("churned = yes in")
    page.get_by_role("tab", name="Buckets").click()
    expect(page.get_by_role("region", name="Buckets of contract")).to_contain_text("two-year")
    page.get_by_role("tab", name="Subgroups").click()
    expect(page.get_by_role("article").first).to_contain_text(
        str(striate.find(data, "churned")[0].rule.conditions[0])
    )
    assert requests == [file.as_uri()]


def test_awkward_text_stays_text(awkward, tmp_path, watched_page):
    striate.report(awkward, focus="<b>bold</b>").save(tmp_path / "report.html")
    watched_page.goto((tmp_path / "report.html").as_uri())
    watched_page.get_by_role("tab", name="Stripes").click()
    watched_page.locator(".cells").hover(position={"x": 10, "y": 10})
    expect(watched_page.get_by_role("tooltip")).to_contain_text("<b>bold</b>")
    watched_page.get_by_role("tab", name="Buckets").click()
    expect(watched_page.get_by_text("</script><script>window.ran=1</script>").first).to_be_visible()
    assert watched_page.locator("img").count() == 0
    assert watched_page.evaluate("window.ran") is None
