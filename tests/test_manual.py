"""The manual's commands run as they stand, they print what it quotes, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from support.following import follow, has_commands, is_quoted_from
from support.manual import write_readers_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RUN_ELSEWHERE = ROOT / "docs" / "gateway.md"  # by the agent's tests, which also check the results
WITH_COMMANDS = [page for page in PAGES if has_commands(page) and page != RUN_ELSEWHERE]


def name(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"(?s)\$\$.*?\$\$", "", page.read_text())
    )


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=name)
def test_examples_run_and_print_what_is_quoted(page, tmp_path):
    write_readers_files(page, tmp_path)
    wrong = [
        f"The page quotes:\n{quotation}\nThe commands printed:\n{printed}"
        for quotation, printed in follow(page, tmp_path)
        if not is_quoted_from(quotation, printed)
    ]
    assert not wrong, "\n".join(wrong)


def test_a_quotation_may_differ_only_in_layout_and_last_digits():
    printed = "f2 is 3.10 ± 0.19 % below\n  what is expected. 24 windows."
    assert is_quoted_from("f2 is 3.12 ± 0.22 % below what\n...\n24 windows.", printed)
    for wrong in ("f2 is 3.20", "3.10 ± 0.30 %", "% above", "f2\n...\n25 windows", "is -3.10"):
        assert not is_quoted_from(wrong, printed)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contents_name_every_page():
    contents = ROOT / "docs" / "README.md"
    named = {(contents.parent / path).resolve() for path, _ in links(contents)}
    assert [name(page) for page in ROOT.glob("docs/**/*.md") if page not in {contents, *named}] == []


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/methods/*.md")), ids=name)
def test_equations_use_only_what_github_shows(page):
    """It refuses ``operatorname``, and takes a backslash before punctuation for Markdown's own escape."""
    assert re.findall(r"\\operatorname|\\[,;:!{}%]", page.read_text()) == []
