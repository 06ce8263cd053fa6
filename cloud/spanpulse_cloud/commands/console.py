"""``spanpulse console``"""

import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse import systemd
from spanpulse.errors import InputError
from spanpulse.terminal import say
from spanpulse_cloud.extras import require
from spanpulse_cloud.options.people import By, person
from spanpulse_provisioning.addresses import CONSOLE_PATH, CONSOLE_PORT


def console(
    sites: Annotated[
        list[Path] | None, Argument(metavar="SITE...", help="Site files, or their folders.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On loopback. 0 takes any free one.")] = CONSOLE_PORT,
    demo: Annotated[bool, Option("--demo", help="Show a small simulated fleet.")] = False,
    server: Annotated[
        Path | None, Option(metavar="DIR", help="Stand behind this server's front, with its logins.")
    ] = None,
    by: By = None,
) -> None:
    """Serve the web console: who needs you today, the evidence, and what to do about it."""
    require("console")
    from spanpulse_cloud.console.app import build_app, listen, web_server
    from spanpulse_cloud.console.cache import FleetCache
    from spanpulse_cloud.console.logins import LoginRole, Logins, Person
    from spanpulse_cloud.fleet import refuse

    if demo == bool(sites):
        raise InputError("Name the sites, or give --demo for a simulated fleet, but not both.")
    if server and (demo or by):
        raise InputError("With --server, people log in to real sites; leave out --demo and --by.")
    people = Logins(server) if server else Person(name=person(by), role=LoginRole.ENGINEER)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the demo's files are removed
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(listen(port))
        if demo:
            from spanpulse_cloud.demo.fleet import demo_fleet

            say("Simulating five bridges, and judging them.")
            sites = stack.enter_context(demo_fleet())
        fleet = FleetCache(sites or [])
        if not fleet.sites:
            refuse(fleet.problems)
        for problem in fleet.problems.values():
            say(problem)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}{CONSOLE_PATH}/"
        print(f"The console is at {address}{', for the front' if server else ''}", flush=True)
        web = web_server(build_app(fleet, people))
        systemd.notify("READY=1")
        web.run([listener])
