"""The exported walk, in headless Chromium."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PASSLENS", ROOT / "target/debug/passlens"))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def walk(browser, tmp_path):
    """Opens what `render` writes. The page may neither fail nor ask for any other file."""
    page, faults, file = browser.new_page(offline=True), [], tmp_path / "walk.html"
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def open_walk(*arguments):
        subprocess.run([BINARY, "render", *arguments, "-o", file], check=True)
        page.goto(file.as_uri())
        return page

    yield open_walk
    page.close()
    assert faults == []


def boxes(page, text):
    return page.locator("[data-nodes]", has_text=text)


def test_the_keys_step_through_phases_and_rewrites_with_their_reasons(walk):
    page = walk(ROOT / "assets/examples/residual_block.pbtxt")
    assert "Findings" in page.inner_text("aside") and page.is_disabled("#back")
    page.keyboard.press("ArrowRight")
    assert (page.inner_text("#position"), boxes(page, "Transpose").count()) == ("Original", 0)
    page.keyboard.press("ArrowRight")
    assert "The layout to aim for is NCHW" in page.inner_text("aside")
    page.keyboard.press("Shift+ArrowRight")
    assert "conv1 now works in NCHW" in page.inner_text("aside")
    assert boxes(page, "inserted").count() == 2
    page.keyboard.press("ArrowRight")
    assert boxes(page, "inserted").count() == 6

    page.keyboard.press("End")
    assert page.is_disabled("#next") and "no layout rule for ResizeNearestNeighbor" in page.inner_text("aside")
    page.keyboard.press("Home")
    assert page.is_disabled("#back")


def test_a_click_on_a_cut_says_why_and_a_lesson_has_its_captions(walk):
    page = walk("--lesson", "diamond", "--step", "tensorrt/grow")
    assert "Neighbours merge, but not tanh and add" in page.inner_text(".caption")
    boxes(page, "Lgamma lgamma").click()
    assert "does not support Lgamma" in page.inner_text("aside")
    boxes(page, "Cut from tanh to add").click()
    assert "tanh → lgamma → add" in page.inner_text("aside")


def test_a_name_stays_text(walk, tmp_path):
    name = "</script><img id=planted src=x>/*start*/&amp;"
    (tmp_path / "in.pbtxt").write_text(f'node {{ name: "{name}" op: "NoOp" }}')
    page = walk(tmp_path / "in.pbtxt")
    boxes(page, "planted").last.click()
    assert name in page.inner_text("aside") and page.locator("#planted").count() == 0
