"""``spanpulse export``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.files import check_outputs
from spanpulse.terminal import progress, say
from spanpulse_cloud.options.common import SiteFile


def export(
    site_file: SiteFile,
    output: Annotated[Path, Option("--output", "-o", metavar="TABLE.csv", help="The table to write.")],
    period: Annotated[str, Option(metavar="START..END", help="Only these dates or times.")] = "..",
) -> None:
    """Write a site's history as a table, which train and assess read."""
    from spanpulse.history import journal_history, open_history
    from spanpulse.history.export import export_history
    from spanpulse.influx import Connection
    from spanpulse.settings.site import load_site
    from spanpulse.times import Period

    site = load_site(site_file)
    journal = journal_history(site)
    check_outputs([output], [site.path, *journal.path.parent.glob(f"{journal.path.name}*")])
    # On the gateway, the journal is the truth, needs no link, and needs no right to read from the server.
    from_journal = journal.path.exists() and Connection.of_environment() is None
    history = journal if from_journal else open_history(site)
    with progress("Exporting") as advance:
        rows = export_history(history, output, Period.parse(period, site.structure.timezone), advance)
    say(f"Wrote {rows:,} observations from {'the journal' if from_journal else 'InfluxDB'} to {output}.")
