"""``spanpulse report``"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanpulse.files import check_outputs
from spanpulse.terminal import print_json, print_table, progress, say
from spanpulse_cloud.options.common import AsJson, SiteFile
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse_cloud.monthly import Compensated, Month


@signed
def report(
    site: SiteFile,
    month: Annotated[
        str | None, Option(metavar="YYYY-MM", help="Or `last`. Default: that of the latest observation.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", "--report", metavar="FILE.html", help="Default: <id>-<month>.html."),
    ] = None,
    as_json: AsJson = False,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Write the owner's monthly page."""
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.monthly import review_month
    from spanpulse_cloud.monthly.logbook_page import steps_in_words
    from spanpulse_cloud.monthly.page import facts, present, report_page, trend_tables

    loaded = load_site(site)
    check_outputs([output], [loaded.path])
    with progress("Reviewing the month"):
        reviewed = review_month(loaded, month)
        if output or not as_json:
            output = output or Path(f"{loaded.id}-{reviewed.name}.html")
            report_page(reviewed).write(output, imprint)
    if as_json:
        print_json(_document(reviewed))
    else:
        print(f"{loaded.structure.name}, {reviewed.name}. {reviewed.headline}\n{present(reviewed)}")
        print(*(f"{label}: {value}" for label, value in facts(reviewed).items()), sep="\n")
        for baseline in reviewed.new_baselines:
            print(f"{baseline.entry.action}. Accepted step: {steps_in_words(baseline)}.")
        for title, headers, rows in trend_tables(reviewed):
            print_table(headers, rows, title)
    if output:
        say(f"Wrote {output}.")


def _document(month: Month) -> dict[str, Any]:
    from spanpulse.exchange.logbook import EntryKind
    from spanpulse.times import iso
    from spanpulse_cloud.fleet import incident_document

    return {
        "name": month.status.site.structure.name,
        "month": month.name,
        "state": month.state,
        "headline": month.headline,
        "availability": month.availability,
        "shares": month.shares,
        "incidents": [
            incident_document(one, [entry for entry in month.about(one) if entry.kind != EntryKind.NOTE])
            for one in month.incidents
        ],
        "events": [{"time": iso(one.time_s), "peaks": dict(one.peaks)} for one in month.events],
        "notices": [incident_document(one, []) for one in month.notices],
        "trends": _trend_documents(month.compensated) if month.compensated else [],
        "bundles": [
            {"version": version, "from": iso(rows.time_s[0]), "to": iso(rows.time_s[-1]), "rows": len(rows)}
            for version, rows in month.bundles_used().items()
        ],
        "not_judged": [
            {"channel": one.channel, "reason": one.reason, "duration_s": one.duration_s}
            for one in month.unjudged
        ],
        "new_baselines": [
            one.entry.document() | {"steps": {step.channel: step.size for step in one.steps}}
            for one in month.new_baselines
        ],
        "logbook": [entry.document() for entry in month.logbook],
        "log": [entry.document() for entry in month.log],
    }


def _trend_documents(compensated: Compensated) -> list[dict[str, Any]]:
    """Sizes are in ``unit``: per cent for a frequency, and otherwise the target's own."""
    from spanpulse_cloud.pages.rates import scale_of, trend_document

    assessment, manifest = compensated.assessment, compensated.manifest
    trends = {trend.channel: trend for trend in assessment.trends}
    documents = []
    for name in manifest.targets:
        scale, detectable = scale_of(manifest, name), assessment.detectable.get(name)
        sizes = {
            "last_day": compensated.last_change(name),
            "per_year": None,
            "detectable_in_day": detectable.day if detectable else None,
            "detectable_in_month": detectable.month if detectable else None,
        }
        document = {key: None if size is None else scale.factor * size for key, size in sizes.items()}
        trend = trend_document(trends[name], scale.factor) if name in trends else {}
        documents.append({"target": name, "unit": scale.told_unit, **document, **trend})
    return documents
