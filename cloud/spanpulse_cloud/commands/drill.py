"""``spanpulse drill``"""

import time
from typing import Annotated

from typer import Option

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.terminal import say
from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person

_PATIENCE_S = 150.0  # two passes of `serve`, and a little


def drill(
    site: SiteFile,
    wait: Annotated[bool, Option(help="Wait until `serve` has sent the message.")] = True,
    check: Annotated[bool, Option("--check", help="Start none; show how far the last one has come.")] = False,
    note: Note = "",
    by: By = None,
) -> None:
    """Test the whole path of an alarm: gateway, service, message, link, login and acknowledgement."""
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.briefing import link
    from spanpulse_cloud.fleet import SentMessages, read_status
    from spanpulse_cloud.notifications import read_drill
    from spanpulse_cloud.service.drills import SENT, drill_steps, start_drill

    loaded = load_site(site)
    current = read_drill(loaded) if check else start_drill(loaded, by=person(by), note=note)
    if current is None:
        raise InputError("No drill has been started.")
    if wait and not check:
        say("The drill has started. Waiting for `spanpulse serve` to send it.")
        deadline = time.monotonic() + _PATIENCE_S
        while current.id not in SentMessages.read(loaded).done and time.monotonic() < deadline:
            time.sleep(1)
    steps = drill_steps(read_status(loaded), current)
    for step, worked in steps.items():
        print(f"{'yes    ' if worked else 'not yet'}  {step}")
    print(f"Follow it at {link(loaded, 'drill')}, or with --check.")
    if (wait or check) and not steps[SENT]:
        cause = SentMessages.read(loaded).problem or "Is `spanpulse serve` running?"
        raise SpanpulseError(f"The message has not gone to every address. {cause}")
