"""A batch's page, in a browser."""

from playwright.sync_api import expect

from browsers import chromium, opened
from support import ROOT
from tillproof.report import batch

HOSTILE = "<img src=x onerror=alert(1)>" + "w" * 80


def failing(severity, headline):
    cause = {"id": "race/I5+crash", "severity": severity, "headline": headline}
    return {"verdict": "FAIL", "runs": 9, "findings": [cause], "causes": [cause]}


def test_it_opens_on_the_worst_cause_fits_a_phone_and_passes_axe(tmp_path):
    scans = {
        "sound": {"verdict": "PASS", "runs": 1},
        "untidy": failing("minor", f"`{HOSTILE}` is in the books twice."),
        "broken": {"error": HOSTILE},
        "costly": failing("critical", "The buyer was charged twice."),
    }
    rows = [batch.row(name, f"targets/{name}", scan) for name, scan in scans.items()]
    (tmp_path / "report.html").write_bytes(batch.page(batch.document(rows)))
    with chromium() as browser, opened(browser, tmp_path, viewport={"width": 390, "height": 800}) as page:
        expect(page.locator("h1")).to_have_text("FAIL 4 shops: 2 FAIL, 1 ERROR, 1 PASS")
        expect(page.locator("h2")).to_have_text(["costly", "untidy", "broken", "sound"])
        worst = page.get_by_role("link", name="critical The buyer was charged twice.")
        expect(worst).to_have_attribute("href", "targets/costly/report.html#finding=race/I5%2Bcrash")
        expect(page.locator("code")).to_have_text(HOSTILE)
        assert (page.locator("img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 390)
        page.evaluate((ROOT / "node_modules" / "axe-core" / "axe.min.js").read_text())
        assert [rule["id"] for rule in page.evaluate("axe.run({ preload: false })")["violations"]] == []
