"""``spanpulse serve``"""

import logging
import signal
from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.terminal import print_json, progress
from spanpulse_cloud.options.common import AsJson, Scheduler, SiteFiles


def serve(
    sites: SiteFiles,
    once: Annotated[bool, Option("--once", help="Make one pass, then exit.")] = False,
    now: Annotated[bool, Option("--now", help="With --once: retrain even if it is not due.")] = False,
    interval: Annotated[str, Option(metavar="DURATION", help="The time between passes.")] = "1min",
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Train, retrain, sign and publish each structure's models, and send its notifications."""
    from spanpulse.times import parse_duration
    from spanpulse_cloud.extras import require

    require("service")
    require("train")
    interval_s = parse_duration(interval)
    if (now or as_json) and not once:
        raise InputError("--now and --json need --once.")
    logging.basicConfig(format="%(levelname)s %(message)s")
    if once:
        _serve_once(sites, scheduler, now, as_json)
    else:
        _serve_always(sites, scheduler, interval_s)


def _serve_once(paths: list[Path], scheduler: str | None, now: bool, as_json: bool) -> None:
    from spanpulse_cloud.fleet import load_sites, refuse
    from spanpulse_cloud.service.passes import serve_once

    loaded, problems = load_sites(paths)
    sites = list(loaded.values())
    with progress("Serving") as on_progress:
        outcomes = serve_once(sites, scheduler=scheduler, now=now, on_progress=on_progress)
    lines = [{"id": site.id, "name": site.structure.name, **vars(outcomes[site.id])} for site in sites]
    if as_json:
        print_json({"structures": lines})
    else:
        print(*(f"{line['name']}: {line['reason']}\n" for line in lines), sep="", end="")
    refuse(problems)
    if failed := [line["id"] for line in lines if line["failed"]]:
        raise SpanpulseError(f"Something failed for {', '.join(failed)}; the causes are above.")


def _serve_always(paths: list[Path], scheduler: str | None, interval_s: float) -> None:
    from spanpulse_cloud.fleet import load_sites, refuse
    from spanpulse_cloud.service.daemon import Service

    sites, problems = load_sites(paths)
    if not sites:
        refuse(problems)
    logging.getLogger("spanpulse_cloud").setLevel(logging.INFO)
    # A long training skips turns, as meant
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
    service = Service(paths, scheduler)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: service.stopping.set())
    service.run(interval_s)
