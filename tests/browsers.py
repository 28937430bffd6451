"""Debian's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tillproof.machine.programs import Program, need

CHROMIUM = Program("Chromium", "chromium", "chromium fonts-dejavu-core", None)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need(CHROMIUM), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(browser, folder, fragment="", **options):
    """The report, from its file. It may make no other request, and cause no error or dialog."""
    url, trouble = (folder / "report.html").as_uri(), []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(url + fragment)
        yield page
    assert trouble == []
