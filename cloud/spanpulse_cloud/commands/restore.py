"""``spanpulse restore``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.console import say
from spanpulse.errors import SpanpulseError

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
    from spanpulse_cloud.backup.restoring import restore_backup

    done = restore_backup(file, output, replace=replace)
    print(f"Restored {len(done.written):,} files to {done.folder}, as of {readable(done.time_s)}.")
    for structure, count in done.points.items():
        print(f"Restored {count:,} points that the history of {structure} lacked.")
    for folder in done.set_aside:
        print(f"What was there before is in {folder}.")
    if done.kept:
        listed = "".join(f"\n  {path}" for path in done.kept[:_MOST_LISTED])
        say(f"Kept {len(done.kept):,} files that have changed since; --replace takes the backup's:{listed}")
    if done.waiting:
        causes = " ".join(dict.fromkeys(done.waiting.values()))
        raise SpanpulseError(
            f"The history of {', '.join(done.waiting)} is not restored yet. {causes} Start the server with "
            "`spanpulse provision --apply`, source its service.env, and run this again without --replace."
        )
