"""``spanpulse rollback``"""

from typing import Annotated

from typer import Argument

from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person


def rollback(
    site: SiteFile,
    version: Annotated[
        int | None, Argument(metavar="[VERSION]", help="The bundle to return to. Default: the previous one.")
    ] = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Publish an older model as a new version."""
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.service import decisions

    published = decisions.rollback(load_site(site), version, by=person(by), note=note)
    print(f"Bundle {published.version} was published. {published.reason}")
