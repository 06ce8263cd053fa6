"""``spanpulse publish``"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person


def publish(
    site: SiteFile,
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A bundle from `spanpulse train`.")],
    note: Note = "",
    by: By = None,
) -> None:
    """Sign a bundle that you trained yourself, and send it to the gateway."""
    from spanpulse.bundle import Bundle
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.service import decisions

    published = decisions.publish(load_site(site), Bundle.load(bundle), by=person(by), note=note)
    print(f"Bundle {published.version} was published. {published.reason}")
