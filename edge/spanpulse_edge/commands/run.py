"""``spanpulse-edge run``"""

import logging
import signal
from collections import Counter
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanpulse.terminal import progress
from spanpulse_edge.commands.options import SiteFile
from spanpulse_edge.footprint import keep_footprint_small

if TYPE_CHECKING:
    from spanpulse.exchange.messages import JudgedObservation

log = logging.getLogger(__name__)


def run(
    site_file: SiteFile,
    windows: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Exit after N more windows. Simulated and replayed data run at full speed.",
        ),
    ] = None,
    resend: Annotated[bool, Option("--resend", help="Upload the whole journal again.")] = False,
) -> None:
    """Monitor a structure: read its sensors, judge each window, and report."""
    keep_footprint_small()
    from spanpulse.settings.site import load_site
    from spanpulse.times import readable
    from spanpulse_edge.agent.agent import Agent

    site = load_site(site_file)
    agent = Agent(site)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: agent.stop())
    states: Counter[str] = Counter()

    def report(judged: "JudgedObservation") -> None:
        states[judged.state] += 1
        if windows is None:
            log.info("%s: %s", readable(judged.time_s), judged.state)
        else:
            advance(states.total(), windows)

    with progress("Windows") if windows else nullcontext(lambda done, total: None) as advance:
        agent.run(windows, resend=resend, on_window=report)
    counted = ", ".join(f"{count} {state}" for state, count in states.most_common())
    log.info("Windows: %s. The journal is in %s.", counted or "none", site.data_folder)
