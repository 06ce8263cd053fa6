"""``spanpulse restore``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.errors import SpanpulseError
from spanpulse.terminal import say

_MOST_LISTED = 10


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="What `spanpulse backup` wrote.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Where to. Default: where it all was.")
    ] = None,
    replace: Annotated[
        bool,
        Option("--replace", help="Set aside files that differ from the backup's. Stop the services first."),
    ] = False,
) -> None:
    """Put back what is missing from a backup. Gateways then send what came after it."""
    from spanpulse.times import readable
    from spanpulse_cloud.backup import restore_backup

    done = restore_backup(file, output, replace=replace)
    print(
        f"The backup is of {readable(done.time_s)}. Files restored in {done.folder}: {len(done.written):,}."
    )
    for structure, count in done.points.items():
        print(f"Points restored to the history of {structure}: {count:,}.")
    for folder in done.set_aside:
        print(f"What was there before is in {folder}.")
    if done.kept:
        listed = "".join(f"\n  {path}" for path in done.kept[:_MOST_LISTED])
        say(f"Files that are there already and differ were kept ({len(done.kept):,}); see --replace:{listed}")
    if done.waiting:
        causes = " ".join(dict.fromkeys(done.waiting.values()))
        raise SpanpulseError(
            f"The history of {', '.join(done.waiting)} is not restored yet. {causes} Start the server with "
            "`spanpulse provision --apply`, source its service.env, and run this again without --replace."
        )
