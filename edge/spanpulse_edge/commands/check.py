"""``spanpulse-edge check``"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from spanpulse.errors import SpanpulseError
from spanpulse.terminal import print_json, progress
from spanpulse_edge.commands.options import AsJson, SiteFile


def check(
    site_file: SiteFile,
    seconds: Annotated[int, Option(min=20, max=3600, help="How long to listen to the sensors.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Check the sensors, clock, disk and server, and say what to put right. Exits with 1 on a failure."""
    from spanpulse.settings.site import load_site
    from spanpulse_edge.commissioning import CheckStatus, run_checks
    from spanpulse_edge.updates import RemoteSettings

    site = RemoteSettings(load_site(site_file)).in_force()
    with progress("Listening to the sensors") as on_progress:
        findings = run_checks(site, seconds, on_progress=on_progress)
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print("\n".join(map(str, findings)))
    if failed := sum(finding.outcome == CheckStatus.FAILED for finding in findings):
        raise SpanpulseError(f"{failed} of {len(findings)} checks failed.")
