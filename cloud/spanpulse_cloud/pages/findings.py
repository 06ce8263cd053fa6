"""Incidents and notices on a page. Their evidence is prose, which a table would squeeze on a phone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spanpulse.incidents import Incident, IncidentKind
from spanpulse.times import readable

if TYPE_CHECKING:  # a page loads plotly, which the terminal's output does not need
    from spanpulse_cloud.pages.page import Page

NOTICES_TITLE = "Notices: changes that are real, but raise no alarm"
_KINDS = {
    IncidentKind.STRUCTURE: "Change of the structure",
    IncidentKind.INSTRUMENT: "Fault of an instrument",
    IncidentKind.NOTICE: "Notice",
}


def add_findings(page: Page, title: str, findings: Sequence[Incident]) -> None:
    """The open ones first, and then the latest. With none, nothing is added."""
    if findings:
        page.heading(title)
    for one in sorted(findings, key=lambda one: (one.closed_s is not None, -one.raised_s)):
        closed = "still open" if one.closed_s is None else f"closed {readable(one.closed_s)}"
        course = f"{_KINDS[one.kind]}, raised {readable(one.raised_s)} and {closed}."
        page.text(f"{course} Latest estimate: {one.evidence}")
