"""``spanpulse backup``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.terminal import print_table, say
from spanpulse_cloud.options.common import SiteFiles


def backup(
    sites: SiteFiles,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The backup, a zip file.")],
) -> None:
    """Save structures' settings, keys, models, logbook and history in one file, while everything runs."""
    from spanpulse_cloud.backup import back_up, server_folder
    from spanpulse_cloud.fleet import load_sites, refuse

    loaded, problems = load_sites(sites)
    refuse(problems)
    contents = back_up(list(loaded.values()), output)
    rows: list[tuple[object, ...]] = [
        (part.kind, Path(contents.base, part.path), sum(not item.is_folder for item in part.items))
        for part in contents.parts
    ]
    rows += [("history", f"InfluxDB: {each.structure}", each.points) for each in contents.histories]
    print_table(["Saved", "From", "Files or points"], rows)
    print(f"Wrote {output}, {output.stat().st_size / 1e3:,.0f} kB, which only its owner can read.")
    say("It holds signing keys and passwords, unencrypted. Keep it as safe as the server, and elsewhere.")
    if server_folder() is None:
        say("No server's folder is in it. If you have provisioned one, source its service.env first.")
