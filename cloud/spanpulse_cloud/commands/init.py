"""``spanpulse init``"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse.files import write_whole


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The site's folder; it is made if missing.")],
    simulated: Annotated[bool, Option("--simulated", help="Use a simulated bridge as the sensors.")] = False,
    name: Annotated[str | None, Option(help="The structure's name. Default: the folder's.")] = None,
    modes: Annotated[
        Path | None, Option(metavar="FILE", help="Track these modes, which `identify -o` saved.")
    ] = None,
) -> None:
    """Write DIR/site.toml, with every section explained."""
    from spanpulse.settings.site import FILE_NAME
    from spanpulse.settings.template import site_file_text

    folder = folder.parent if folder.name == FILE_NAME else folder
    path = folder / FILE_NAME
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give the folder in which to write {FILE_NAME}.")
    if path.exists():
        raise InputError(f"{path} exists already; edit it, or choose another folder.")
    text = site_file_text(folder.resolve().name if name is None else name, simulated=simulated)
    write_whole(path, f"{text}\n{_seeds(modes)}" if modes else text)
    site = shlex.quote(str(path))
    if simulated:
        print(f"Wrote {path}. For its first day, run:\n  spanpulse-edge run {site} --windows 24")
    else:
        print(f"Wrote {path}. Describe your sensors in it, then run:\n  spanpulse-edge check {site}")


def _seeds(file: Path) -> str:
    from spanpulse.modesets import read_saved, seeds_text

    saved = read_saved(file)
    if len(saved) != 1:
        raise InputError(f"{file} does not hold one run's modes, as `spanpulse identify -o` saves them.")
    return seeds_text(saved[0])
