"""Opening a report in Chromium, offline."""

import os
import shutil
from pathlib import Path

import pytest

_AXES_WITHOUT_TITLE = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap((plot, number) =>
    Object.entries(plot._fullLayout)
        .filter(([name, axis]) => /^[xy]axis\\d*$/.test(name) && axis.visible && axis.showticklabels)
        .filter(([name, axis]) => axis.type != 'category' && !plot.layout[name]?.title?.text)
        .map(([name]) => `figure ${number + 1}: ${name}`))"""


def _inspect(browser, path):
    page = browser.new_context(
        offline=True, reduced_motion="reduce", viewport={"width": 1200, "height": 900}
    ).new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
    page.goto(Path(path).resolve().as_uri(), timeout=120_000)
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    assert page.evaluate(_AXES_WITHOUT_TITLE) == []
    text = page.inner_text("body")
    pictures = os.environ.get("SPANPULSE_SCREENSHOTS")
    for name, width in (("desk", 1200), ("phone", 390)):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("fitFigures()")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"too wide for a {name}"
        if pictures:
            page.screenshot(path=Path(pictures, f"{Path(path).stem}-{name}.png"), full_page=True)
    page.pdf(path=Path(pictures, f"{Path(path).stem}.pdf") if pictures else None)
    assert not page.locator("details:not([open])").count(), "a folded table was not printed"
    page.context.close()
    assert not problems, problems
    return text


def inspect(path):
    """Check a page at desk and phone widths and printed, and return its text.

    With SPANPULSE_SCREENSHOTS set to a folder, pictures of it are left there.
    """
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not installed; `make test` installs it"
    with sync_playwright() as playwright:
        return _inspect(playwright.chromium.launch(executable_path=program), path)


def moves_on_screen_only(path):
    """Whether the first mode shape swings on a screen, and gives way to its still in print."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(Path(path).resolve().as_uri(), timeout=120_000)
        moving, still = page.locator("svg.moving").first, page.locator("svg.moving + svg").first
        moving.scroll_into_view_if_needed(timeout=120_000)
        for _ in range(2):
            page.wait_for_function(
                "old => document.querySelector('.moving').innerHTML != old", arg=moving.inner_html()
            )
        on_screen = moving.is_visible() and not still.is_visible()
        page.emulate_media(media="print")
        return on_screen and still.is_visible() and not moving.is_visible()


@pytest.fixture
def inspect_page():
    return inspect
