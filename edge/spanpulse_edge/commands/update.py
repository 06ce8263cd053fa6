"""``spanpulse-edge update``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.errors import InputError, SpanpulseError
from spanpulse_edge.commands.options import SiteFile


def update(
    site_file: SiteFile,
    source: Annotated[
        Path | None,
        Option("--from", metavar="FOLDER", help="A copy of the repository, such as on a USB stick."),
    ] = None,
) -> None:
    """Install a signed update now, from the server or a USB stick. A running agent needs no restart."""
    from spanpulse.settings.site import load_site
    from spanpulse_edge.updates import Updates

    site = load_site(site_file)
    updates = Updates(site)
    changed = updates.poll(source and _repository_in(source, site.id))
    bundle = updates.active().bundle
    in_use = f"Bundle {bundle.manifest.version} is in use." if bundle else "No bundle is in use."
    if updates.problem:
        raise (InputError if source else SpanpulseError)(f"{updates.problem}\n{in_use}")
    print(f"{'Update installed' if changed else 'There is no new update'}. {in_use}")


def _repository_in(stick: Path, structure: str) -> Path:
    for folder in (stick / structure / "repository", stick / structure, stick / "repository", stick):
        if (folder / "metadata" / "timestamp.json").is_file():
            return folder
    raise InputError(f"{stick} holds no update; copy service/{structure}/repository to it from the server.")
