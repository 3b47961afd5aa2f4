import json
import re
from xml.etree import ElementTree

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
    compared = {"by": "ward", "groups": ["c", "p"]}
    for asked in ({}, {"target": "doctor"}, {"target": "ward"}, compared):
        html = striate.report(folder / "visits.csv", **asked).html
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


def test_it_opens_on_its_findings_fits_a_phone_and_prints_them_all(tmp_path, watched_page):
    orders, asked = striate.orders_table(), {"by": "month", "groups": ["May", "June"], "target": "value"}
    striate.report(orders, **asked).save(tmp_path / "report.html")
    page = watched_page
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".answer")).to_contain_text(
        striate.compare(orders, **asked).summary.partition(". ")[0]
    )
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator(".app")).to_have_attribute("aria-busy", "false")
        overflow = "all => Math.max(...all.map(one => one.scrollWidth - one.clientWidth))"
        assert page.locator("header, main, .cards").evaluate_all(overflow) <= 16

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for title in ("What the difference is made of", "Segments", "Stripes"):
        expect(page.get_by_role("heading", name=title, exact=True)).to_be_attached()
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) > 1


def test_a_rule_that_is_shown_as_a_stripe_keeps_its_words(open_table, customers, tmp_path, watched_page):
    ask = open_table(customers)
    text = ask.search("churned")["subgroups"][0]["text"]
    ask("subgroup", subgroup=0, use="show")
    (tmp_path / "report.html").write_bytes(ask.export("report"))
    page = watched_page
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("tab", name="Stripes").click()
    page.get_by_role("button", name="Focus on contract").click()
    page.get_by_role("button", name="Focus column").click()
    page.locator(".popover").get_by_role("button", name=text).click()
    expect(page.locator(".caption")).to_contain_text(text)
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Drawing").click()
    assert text in "".join(ElementTree.parse(started.value.path()).getroot().itertext())
