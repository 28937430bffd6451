"""The page of a proof, as a maintainer meets it who has never seen tillproof."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from browsers import chromium, opened
from support import DEMO, ROOT, only, tillproof

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    ran = tillproof("demo", "--seeds", "1", "--tests", *only("lost-reply", "pay-again"), "--json", "--out", out)
    assert ran.json["status"] == "PROVEN", ran.stdout
    with chromium() as browser:
        yield lambda fragment="", **options: opened(browser, out, fragment, **options)


def card_of(page, name):
    return page.locator("details").filter(has=page.locator(f"> summary > .id:text-is('{name}')"))


def it_opens_on_the_worst_that_can_happen(shown):
    with shown() as page:
        expect(page.locator("h1")).to_have_text("demo-node: the patch is PROVEN")
        before, after = page.locator(".lead p").all_inner_texts()
        assert before == "Without the patch: Yes. The buyer was charged twice: 51.98 USD for an order of 25.99 USD."
        assert after.startswith("With the patch: No run did.")
        expect(page.locator(".index li").first).to_contain_text("criticalThe buyer was charged twice")
        expect(page.locator(".legend")).to_contain_text("I5a cart is charged at most once")
        page.get_by_text("Read the patch").click()
        expect(page.locator("#proof")).to_be_in_viewport()


def each_red_cell_opens_its_own_failure(shown):
    with shown() as page:
        cells = page.locator(".grid .cell.bad").all()
        assert len(cells) > 4
        for cell in cells:
            name = re.search(r"[\w-]+/I\d+", cell.get_attribute("title"))[0]
            cell.click()
            expect(page.locator("summary:focus .id")).to_have_text(name)
            expect(page.locator("summary:focus")).to_be_in_viewport()
    with shown("#finding=pay-again/I5") as page:
        card_of(page, "pay-again/I5").locator("#replay").press("End")
        expect(page.locator(".total b")).to_have_text("51.98 USD")


def the_source_shows_the_lines_that_the_story_names(shown):
    with shown() as page:
        body = page.locator(".finding > .columns").first
        named = set(re.findall(r"src/\w+\.js:\d+", " ".join(body.locator(".story, .why").all_inner_texts())))
        captions = body.locator("figcaption").all_inner_texts()
        assert named == set(captions)
        assert captions[0].startswith("src/checkout.js")


def the_address_and_the_card_follow_the_replay(shown):
    with shown("#finding=pay-again/I5") as page:
        link = page.locator(".story a").first
        for _ in range(2):
            link.click()
            expect(page.locator(".sentence")).to_have_text(link.inner_text())
            expect(page.locator(".story [aria-current]")).to_have_text(link.inner_text())
            place = int(page.locator(".counter").inner_text().split()[0])
            page.keyboard.press("ArrowRight")
            expect(page.locator(".counter")).to_contain_text(f"{place + 1} of")
        page.keyboard.press(" ")
        expect(page.get_by_label("Play or pause")).to_have_text("Pause")
        page.go_back()
        expect(page.get_by_label("Play or pause")).to_have_text("Play")


def the_filter_knows_the_pages_ids(shown):
    with shown() as page:
        page.get_by_label("Filter the runs").fill("pay-again/I5")
        expect(page.locator(".runs tr").first).to_contain_text("pay-again/I5")
        expect(page.get_by_text("No run matches.")).to_be_hidden()
        page.get_by_label("Filter the runs").fill("nothing like it")
        expect(page.get_by_text("No run matches.")).to_be_visible()


def one_case_plays_before_and_after_and_the_patch_downloads(shown):
    with shown("#finding=pay-again/I5") as page:
        for side, total in (("After", "25.99 USD"), ("Before", "51.98 USD")):
            page.get_by_role("link", name=f"{side} the patch", exact=True).click()
            expect(page.locator(".sides [aria-current=true]")).to_contain_text(side)
            page.keyboard.press("End")
            expect(page.locator(".total b")).to_have_text(total)
        assert page.locator(".diff").bounding_box()["width"] > 1000
        with page.expect_download() as download:
            page.get_by_text("Download the patch").click()
        assert download.value.path().read_bytes() == (DEMO / "patches" / "fix.diff").read_bytes()


def the_tests_of_a_proven_patch_are_ready(shown):
    with shown() as page:
        assert set(page.locator(".actions .badge").all_text_contents()) == {"ready"}
        with page.expect_download() as download:
            page.get_by_text("Download the regression test").first.click()
        with zipfile.ZipFile(download.value.path()) as files:
            assert (files.testzip(), "payment-tests/stand_in.py" in files.namelist()) == (None, True)


def it_says_that_the_whole_patch_was_reached(shown):
    with shown() as page:
        expect(page.locator(".reach")).to_have_text("Each new statement of the patch was reached by some run.")


def a_phone_shows_the_verdicts_and_cells_to_tap(shown):
    with shown(viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.locator(".runs .badge").first.bounding_box()["x"] < 50
        assert page.locator(".grid .cell").first.bounding_box()["width"] >= 24


def axe_finds_nothing(shown):
    for options in ({}, {"color_scheme": "dark", "viewport": PHONE}):
        with shown(**options) as page:
            page.evaluate(AXE.read_text())
            broken = page.evaluate("axe.run({ preload: false })")["violations"]
            assert [(rule["id"], rule["nodes"][0]["html"], rule["nodes"][0]["failureSummary"]) for rule in broken] == []


def test_the_page_of_a_proof(shown, subtests):
    """One test, so that the proof is made once however the tests are shared out."""
    for check in (
        it_opens_on_the_worst_that_can_happen,
        each_red_cell_opens_its_own_failure,
        the_source_shows_the_lines_that_the_story_names,
        the_address_and_the_card_follow_the_replay,
        the_filter_knows_the_pages_ids,
        one_case_plays_before_and_after_and_the_patch_downloads,
        the_tests_of_a_proven_patch_are_ready,
        it_says_that_the_whole_patch_was_reached,
        a_phone_shows_the_verdicts_and_cells_to_tap,
        axe_finds_nothing,
    ):
        with subtests.test(check.__name__):
            check(shown)
