"""``spanpulse keys``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.terminal import print_table
from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person


def keys(
    site: SiteFile,
    replace: Annotated[
        bool, Option("--replace", help="Replace the online key, which signs updates.")
    ] = False,
    new_root_key: Annotated[
        Path | None, Option(metavar="FILE", help="Replace the root key by one that exists only in this file.")
    ] = None,
    root_key: Annotated[
        Path | None, Option(metavar="FILE", help="The root key, if it is offline. Alone, it renews the root.")
    ] = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Show a structure's signing keys, creating them if need be, or replace them without a visit."""
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.publishing import prepare_repository
    from spanpulse_cloud.service import decisions

    loaded = load_site(site)
    repository = prepare_repository(loaded)
    if replace or new_root_key or root_key:
        decisions.renew_keys(
            loaded,
            by=person(by),
            note=note,
            root_key=root_key,
            new_online_key=replace,
            new_root_key=new_root_key,
        )
    root = repository.root()
    print_table(["Key", "Id", "Kept"], repository.key_places())
    print(f"Root {root.version} is valid until {root.expires:%Y-%m-%d}.")
    print(f"A new gateway needs a copy of {repository.first_root} as its {loaded.id}.root.json.")
