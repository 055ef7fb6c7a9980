"""`--format html`, in a browser."""

import os
import shutil
from pathlib import Path

import pytest

PAPER = (Path(__file__).parents[2] / "examples" / "paper.tex").read_text("utf-8")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
MARKUP = '<script>document.title = "ran"</script><img src=x onerror="document.title = 1"></script>'


@pytest.fixture(scope="module")
def browser():
    if not os.environ.get("CI"):
        pytest.importorskip("playwright")
        if not shutil.which("chromium"):
            pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def opened(browser, folder, check):
    page, trouble = browser.new_page(viewport={"width": 1320, "height": 500}), []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)  # where the page's policy would report what it blocked
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def show(files):
        folder(files)
        Path("page.html").write_bytes(check("--format", "html").stdout_bytes)
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def test_a_step_opens_and_its_premises_are_links(opened):
    page = opened({"paper.tex": PAPER})
    assert "Proof of Lemma 1 (Weight decay)" in page.inner_text("#summary")
    page.click("#summary ol a")
    page.wait_for_selector("aside >> text=Counterexample")
    details = page.inner_text("aside")
    assert r"(1 - 2 \alpha \lambda) w" in details and "a matrix of shape m × n" in details
    page.click(".mark.confirmed")
    page.locator("aside a").last.click()
    page.wait_for_function("() => document.querySelector(':target')?.matches('.display, .inline')")
    box = page.locator(":target").bounding_box()
    assert 0 < box["y"] < 500


def test_filters_and_keys(opened):
    page = opened({"paper.tex": PAPER, "true.md": "Words.\n\n$1 + 1 = 2$"})
    signs = {mark.get_attribute("class"): mark.text_content() for mark in page.locator(".mark").all()}
    assert len(set(signs.values())) == len(signs) >= 3  # so colour is not needed
    for kind in ("confirmed", "assumed", "unchecked", "suspect"):
        page.uncheck(f"input[value={kind}]")
    page.check("#only")
    assert page.locator("article > p:not([hidden])").count() == page.locator("article:not([hidden])").count() == 1
    page.keyboard.press("j")
    assert page.evaluate("document.activeElement.className").startswith("mark failed") and page.is_visible("aside")
    page.keyboard.press("Escape")
    assert not page.is_visible("aside")
    page.keyboard.press("Enter")
    assert page.is_visible("aside")


def test_a_documents_text_stays_text(opened):
    formula = rf"1 + 1 = 3 \quad \text{{{MARKUP}}} \label{{{MARKUP}}}"
    files = {
        "<b>.md": f"# {MARKUP}\n\n{MARKUP} [a](javascript:alert(1)) ![b](b.png) \ue0009\ue001\n\n$${formula}$$",
        "a.tex": rf"\section{{{MARKUP}}} {MARKUP} \ref{{{MARKUP}}} \begin{{lemma}}[{MARKUP}] \[{formula}\] \emph{{",
        "a.rst": f"{MARKUP}\n\n.. math:: {formula}\n",
    }
    page = opened(files)
    assert page.locator(".mark.failed").count() == 3
    for _ in files:
        page.keyboard.press("j")
    assert page.title() == "derive check: 3 documents"
    assert page.locator("img, script, [href^=javascript]").count() == 2  # our data and our script
