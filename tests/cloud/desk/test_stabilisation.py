import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from spanpulse import identify
from spanpulse.modal import Stability, overview
from spanpulse_cloud.desk.reports.stabilisation import add_stabilisation
from spanpulse_cloud.pages.page import Page
from support.vibration import Structure

STRUCTURE = Structure(rate_hz=200, duration_s=200, tones={7: 0.5})


def test_each_mode_has_a_column_of_stable_poles():
    record = STRUCTURE.record()
    seen = overview(record, identify(record))
    for frequency_hz in STRUCTURE.frequencies_hz:
        in_column = (np.abs(seen.poles_hz / frequency_hz - 1) < 0.01) & (seen.stability == Stability.STABLE)
        assert len(set(seen.orders[in_column])) > 15


def test_it_opens_on_the_modes_and_a_click_tells_why(tmp_path):
    record = STRUCTURE.record()
    report = Page("Deck")
    add_stabilisation(report, record, identify(record))
    report.write(tmp_path / "modes.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((tmp_path / "modes.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        diagram = page.locator(".plot", has=page.locator(".subplot.xy3"))
        assert diagram.evaluate("plot => plot.layout.xaxis.range") == pytest.approx([1.5, 10.7], abs=0.1)
        for trace, words in ((-1, "Kept as mode 1"), (-2, "a tone")):
            marker = diagram.locator(".subplot.xy3 .trace:has(.point)").all()[trace].locator(".point").first
            marker.scroll_into_view_if_needed()
            marker.hover(force=True)
            diagram.locator(".hovertext").wait_for()
            page.mouse.down()
            page.mouse.up()
            diagram.locator(".annotation", has_text=words).wait_for()
            page.mouse.move(0, 0)
            page.wait_for_timeout(500)  # or the next click would be a double one
