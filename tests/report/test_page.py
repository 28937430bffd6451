"""report.html in a real browser, and a hostile shop's text in every output."""

import json
import shutil
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from browsers import chromium, opened
from support import DEMO, QUICK, ROOT, demo_with, only, tillproof
from tillproof.report import outputs, results

HOSTILE = "</script><img src=x onerror=alert(1)><b>```"
ESCAPE = "\x1b]0;owned\x07"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def double_charge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charged")
    shop = demo_with(folder / "shop", DEMO / "mutants" / "new-payment-while-unclear.diff")
    ran = tillproof("scan", shop, *QUICK, *only("pay-again"), "--json", "--out", folder / "out")
    assert "pay-again/I5" in ran.ids
    return folder / "out"


def test_a_double_charge_plays_to_its_end(browser, double_charge):
    with opened(browser, double_charge) as page:
        expect(page.locator("h1")).to_have_text("FAIL demo-node")
        expect(page.locator(".index li").first).to_contain_text("The buyer was charged twice")
        expect(page.locator(".total b")).to_have_text("nothing")
        page.get_by_label("Speed").select_option("16")
        page.get_by_label("Play or pause").click()
        expect(page.locator(".ending")).to_contain_text("charged twice", timeout=60_000)
        expect(page.locator(".lines p")).to_have_count(2)
        expect(page.locator(".total b")).to_have_text("51.98 USD")
        assert {"pay#1", "pay#2", "Database", "PayPal"} <= set(page.locator(".heads span").all_inner_texts())
        page.keyboard.press("Home")
        expect(page.locator(".lines p")).to_have_count(0)


def test_deep_links_keys_and_filters(browser, double_charge):
    with opened(browser, double_charge, "#finding=pay-again/I5") as page:
        expect(page.locator(".finding mark").first).to_be_in_viewport()
        step = page.locator(".story a").first
        said, address = step.inner_text(), step.get_attribute("href")
    with opened(browser, double_charge, address) as page:
        expect(page.locator(".sentence")).to_have_text(said)
        expect(page.locator(".step.now.blamed")).to_be_in_viewport()
        page.keyboard.press("ArrowRight")
        assert not page.url.endswith(address)
        page.keyboard.press("ArrowLeft")
        assert page.url.endswith(address)
        rows = page.locator(".step").count()
        page.get_by_label("Reads and replies").uncheck()
        assert page.locator(".step").count() < rows
        page.get_by_label("Step", exact=True).fill("0")
        expect(page.locator(".step.now")).to_contain_text("The buyer approved")


def test_the_test_downloads_and_the_page_fits_a_phone(browser, double_charge, tmp_path):
    with opened(browser, double_charge, viewport={"width": 375, "height": 700}, color_scheme="dark") as page:
        with page.expect_download() as download:
            page.get_by_text("Download the regression test").first.click()
        download.value.save_as(tmp_path / "test.zip")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    name = "payment-tests/pay_again_i5.test.cjs"
    saved = double_charge / "regression" / "pay-again-I5" / name
    assert zipfile.ZipFile(tmp_path / "test.zip").read(name) == saved.read_bytes()


def test_report_rebuilds_the_same_page(double_charge, tmp_path):
    copy = shutil.copytree(double_charge, tmp_path / "copy")
    (copy / "report.html").unlink()
    assert tillproof("report", copy).code == 0
    assert (copy / "report.html").read_text() == (double_charge / "report.html").read_text()
    assert tillproof("report", tmp_path).code == 2


def test_a_withdrawn_verdict_stays_struck_through(browser, tmp_path):
    copy = shutil.copytree(ROOT / "tests" / "formats" / "1", tmp_path / "copy")
    assert tillproof("report", copy).code == 0
    for file in (copy / "search.json", *(copy / "runs").iterdir()):
        file.write_text(file.read_text().replace('"per_order": 1', '"per_order": 2'))
    tillproof("rejudge", copy, "--out", tmp_path / "once")
    tillproof("rejudge", tmp_path / "once", "--out", tmp_path / "twice")
    with opened(browser, tmp_path / "twice") as page:
        expect(page.locator(".withdrawn s")).to_contain_text("race/I2")
        expect(page.locator(".withdrawn")).to_contain_text("gives PASS for I2")


def test_ten_thousand_runs_make_a_small_page_with_few_elements(browser, double_charge, tmp_path):
    saved = results.read(double_charge)
    side = saved.sides[""]
    many = replace(
        side.search, runs=tuple(replace(side.search.runs[n % len(side.search.runs)], seed=n) for n in range(10_000))
    )
    outputs.write(replace(saved, folder=tmp_path, sides={"": replace(side, search=many)}))
    assert (tmp_path / "report.html").stat().st_size < 3_000_000
    with opened(browser, tmp_path) as page:
        expect(page.locator("#runs button")).to_have_text("More of 10,000")
        assert page.locator("*").count() < 2000
        page.get_by_label("Filter the runs").fill("10000")
        expect(page.locator(".runs tr")).to_have_count(1)


def test_a_shops_text_is_text_everywhere(browser, lab, tmp_path):
    lab.edit(
        " AND status = 'open' RETURNING id)",
        f' RETURNING id, 1 AS "{HOSTILE[:-3]}") /* {HOSTILE[:-3]}{ESCAPE} */',
        "server.js",
    )
    lab.edit('name = "lab"', f"name = {json.dumps(HOSTILE + ESCAPE)}")
    lab.edit(
        "select id, payment", json.dumps(f"select id, '{HOSTILE}{ESCAPE}' as currency, 1000 as amount, payment")[1:-1]
    )
    patch = lab.diff(
        "server.js", "const routes", f"console.log({json.dumps(HOSTILE + ESCAPE)}); process.exit(1);\nconst routes"
    )
    scan = tillproof("scan", lab.folder, *QUICK, *only("happy-path"), "--out", lab.out)
    proof = tillproof("prove", lab.folder, "--patch", patch, *QUICK, *only("happy-path"), "--out", tmp_path / "proof")
    for ran, out, places in (
        (scan, lab.out, (".facts", ".code", ".sentence")),
        (proof, tmp_path / "proof", (".reasons",)),
    ):
        assert (HOSTILE in ran.stdout, "\x1b" in ran.stdout + ran.stderr) == (True, False)
        with opened(browser, out) as page:
            page.locator(".story a").first.click()
            for place in ("h1", *places):
                expect(page.locator(place).filter(has_text="</script><img").first).to_be_attached()
            assert (page.locator("img").count(), "\x1b" in page.content()) == (0, False)
        assert HOSTILE in ElementTree.parse(out / "junit.xml").find("testsuite").get("name")
        for file in (out / "summary.md", *out.rglob("issue.md")):
            outside_of_blocks = "".join(file.read_text().split("````")[::2])
            assert "\x1b" not in file.read_text()
            assert "<img" not in "".join(outside_of_blocks.split("```")[::2])
