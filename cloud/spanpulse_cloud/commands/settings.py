"""``spanpulse settings``"""

from typing import Annotated

from typer import Option

from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person


def settings(
    site: SiteFile,
    send: Annotated[
        bool, Option("--send", help="Send all of this file, and overrule edits made on the gateway.")
    ] = False,
    note: Note = "",
    by: By = None,
) -> None:
    """Show where a gateway differs from its site file here. `serve` sends each change by itself."""
    from spanpulse.history import open_history
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.fleet import differences, latest_state
    from spanpulse_cloud.publishing import read_ledger
    from spanpulse_cloud.service import decisions

    loaded = load_site(site)
    if send:
        decisions.send_settings(loaded, by=person(by), note=note)
        print("The settings are ready. The gateway takes them up when it next looks for updates.")
        return
    history = open_history(loaded)
    if (heartbeat := history.latest_heartbeat()) is None:
        print("The gateway has not reported yet.")
        return
    found = differences(loaded, read_ledger(loaded), heartbeat, latest_state(loaded, history))
    print(
        f"The gateway runs Spanpulse {heartbeat.software}.",
        *found or ["It agrees with this server."],
        sep="\n",
    )
