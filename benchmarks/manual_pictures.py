"""Draws ``docs/pictures/`` again: follows the manual's pages, and photographs what they write in Chromium.

``python benchmarks/manual_pictures.py [NAME...]`` draws only some. All of them take about three minutes.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.commands import command_line, run
from support.following import follow
from support.manual import DOCS, write_readers_files

DESK = {"width": 1000, "height": 800}
PHONE = {"width": 390, "height": 740}
MARGIN = 10
COLOURS = 128  # enough for plots and text, and a third of the size


def logger(tab, folder):
    followed("examples/logger-table.md", folder)
    opened(tab, folder / "verdict.html")
    save("logger-verdict", between(tab, ".verdict", "figure >> nth=1"))
    heading = "h2:has-text('Pier2_tilt: tilt')"
    save("logger-channel", between(tab, heading, f"{heading} ~ figure >> nth=2"))


def campaign(tab, folder):
    followed("examples/modal-campaign.md", folder)
    opened(tab, folder / "setup1.html")
    save("campaign-stabilisation", between(tab, "h2:has-text('Stabilisation') ~ figure >> nth=0"))
    opened(tab, folder / "change.html")
    save("campaign-change", between(tab, "figure >> nth=0"))
    opened(tab, folder / "may.html")
    tab.add_style_tag(content=".moving, .picture:first-of-type { display: none !important }")
    tab.add_style_tag(content=".moving + .structure { display: block !important }")
    save("campaign-shapes", between(tab, ".picture >> nth=1", ".picture >> nth=4"))


def bridge(tab, folder):
    for quotation, _ in follow(DOCS / "examples/monitored-bridge.md", folder):
        if "(not yet acknowledged)" in quotation:
            with console(tab, folder / "bridge"):
                save("bridge-incident", *incident(tab))
    opened(tab, folder / "june.html")
    save("bridge-report", between(tab, "header", "figure >> nth=0"))


def fleet(tab, folder):
    with console(tab, "--demo"):
        save("console", screen(tab), *incident(tab))


def demo(tab, folder):
    run("spanpulse", "demo", "-o", folder)
    opened(tab, folder / "report.html")
    save("demo", between(tab, "figure >> nth=0", "figure >> nth=1"))


def calibrate(tab, folder):
    followed("calibrate.md", folder)
    opened(tab, folder / "calibration.html")
    save("calibrate", between(tab, ".verdict", "table >> nth=1"))


def followed(page, folder):
    write_readers_files(DOCS / page, folder)
    list(follow(DOCS / page, folder))


def opened(tab, report):
    tab.set_viewport_size(DESK)
    tab.goto(report.as_uri())
    tab.wait_for_selector("body[data-drawn]", timeout=300_000)


@contextmanager
def console(tab, what):
    command = command_line("spanpulse", "console", what, "--port", "0", "--by", "On call")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            tab.set_viewport_size(PHONE)
            tab.goto(server.stdout.readline().split()[-1], timeout=300_000)
            yield
        finally:
            server.terminate()


def incident(tab):
    """The summary and the plots of the first incident on the fleet's page."""
    tab.locator("a[href*='/incidents/']").first.click()
    tab.wait_for_load_state("networkidle")
    summary = screen(tab)
    tab.locator(".plots").first.evaluate("plots => plots.scrollIntoView()")
    tab.wait_for_load_state("networkidle")
    tab.wait_for_function("document.querySelector('.plots img').complete")
    return summary, screen(tab)


def screen(tab, **options):
    return Image.open(io.BytesIO(tab.screenshot(timeout=300_000, **options)))


def between(tab, first, last=None):
    """The page from the top of one element to the bottom of another."""
    top = tab.locator(first).first.evaluate("one => one.getBoundingClientRect().top + scrollY")
    bottom = tab.locator(last or first).first.evaluate("one => one.getBoundingClientRect().bottom + scrollY")
    area = {"x": 0, "y": top - MARGIN, "width": DESK["width"], "height": bottom - top + 2 * MARGIN}
    return screen(tab, clip=area, full_page=True)


def save(name, *images):
    """Side by side."""
    width = images[0].width + MARGIN
    sheet = Image.new("RGB", (width * len(images) - MARGIN, images[0].height), "#e6eaee")
    for number, image in enumerate(images):
        sheet.paste(image, (number * width, 0))
    path = DOCS / "pictures" / f"{name}.png"
    sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


def main():
    subjects = {draw.__name__: draw for draw in (logger, campaign, bridge, fleet, demo, calibrate)}
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name in sys.argv[1:] or subjects:
            with tempfile.TemporaryDirectory() as folder:
                subjects[name](tab, Path(folder))


if __name__ == "__main__":
    main()
