"""The steps of an upgrade."""

import argparse
import fcntl
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from spanpulse_provisioning.upgrade import health
from spanpulse_provisioning.upgrade.front import FRONT, front_held_back, require_upgraded_server
from spanpulse_provisioning.upgrade.installation import UNITS, Installation, SystemdUnit, find_installation
from spanpulse_provisioning.upgrade.programs import UpgradeError, run, say
from spanpulse_provisioning.upgrade.versions import Versions


def main(release: Path) -> None:
    parser = argparse.ArgumentParser(
        description="Upgrade this machine's Spanpulse, and go back if the new version does not start.",
        epilog="On a server, any other option goes to `spanpulse provision`.",
    )
    parser.add_argument("part", choices=["server", "gateway"])
    parser.add_argument("--wheels", metavar="FOLDER", help="Take libraries from here, and use no network.")
    options, others = parser.parse_known_args()
    if others and options.part == "gateway":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if os.geteuid() != 0:
        parser.error("run this as root")
    source = ["--no-index", "--find-links", options.wheels] if options.wheels else []
    wanted = f"{release}[console]" if options.part == "server" else str(release)
    os.umask(0o022)  # the services' user must be able to read what is installed
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        _refuse_a_second_upgrade()
        upgrade(options.part, [*source, wanted], others)
    except (UpgradeError, OSError) as error:
        sys.exit(f"Error: {error}")


def upgrade(part: str, pip_arguments: Sequence[str], provision_options: Sequence[str]) -> None:
    versions = Versions(find_installation(part).environment)
    if versions.is_going_back:
        say("An earlier upgrade was interrupted while going back. Finishing that first.")
        _go_back(part, versions)
    elif versions.can_go_back:
        say("An earlier upgrade was interrupted. Trying what it left.")
        _start_or_go_back(part, versions, provision_options, before={})
    old = find_installation(part)
    if not old.service:
        require_upgraded_server(old.agents[0])
    say(f"Installing the new version beside {old.environment}. The old one goes on running.")
    try:
        versions.build(*pip_arguments)
        before = {unit.name: health.latest_heartbeat(unit) for unit in old.agents if health.is_running(unit)}
        say("Stopping the old version, and saving what it has stored.")
        _stop(old)
        versions.switch(old.stored())
    except BaseException:
        _go_back(part, versions)
        raise
    _start_or_go_back(part, versions, provision_options, before)
    say(f"The {part} is upgraded.")


def _start_or_go_back(
    part: str, versions: Versions, provision_options: Sequence[str], before: Mapping[str, health.Heartbeat]
) -> None:
    say("Starting the new version, and watching it.")
    try:
        if part == "server":
            _start_server(provision_options, before)
        else:
            _start(find_installation(part).units, before)
    except BaseException as error:
        say(f"The new version did not start. {error}\nGoing back. `journalctl -u 'spanpulse-*'` has its log.")
        _go_back(part, versions)
        raise UpgradeError(f"The {part} is not upgraded. Its old version has been started again.") from error
    versions.discard()


def _start_server(provision_options: Sequence[str], before: Mapping[str, health.Heartbeat]) -> None:
    """The front comes last, so that there is nothing in InfluxDB to take back."""
    started_s, installed = time.time(), find_installation("server")
    assert installed.service
    program, _, *sites = installed.service.command
    with front_held_back():
        run("systemctl", "stop", FRONT)
        run(program, "provision", *installed.provision_arguments(), *provision_options, "--apply")
        run(*installed.service.as_its_user(program, "status", *sites))  # it opens every ledger
        units = {unit.name: unit for unit in find_installation("server").units}
        front = units.pop(FRONT)
        # An agent that did not run before is no reason to go back.
        _start(
            [unit for unit in units.values() if not unit.is_agent or unit.name in before], before, started_s
        )
    _start([front], before)


def _start(
    units: Sequence[SystemdUnit], before: Mapping[str, health.Heartbeat], since_s: float | None = None
) -> None:
    since_s = since_s or time.time()
    run("systemctl", "start", "--no-block", *(unit.name for unit in units))
    health.await_health(units, before, since_s)


def _stop(installation: Installation) -> None:
    if installation.service:  # first, or it would report that InfluxDB is gone
        run("systemctl", "stop", installation.service.name)
    run("systemctl", "stop", *_names(installation))
    # A unit that is stopped between two restarts keeps their count, and the new version would be blamed.
    run("systemctl", "reset-failed", "--all", "spanpulse-*")


def _go_back(part: str, versions: Versions) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if was_switched := versions.can_go_back:
        failed = find_installation(part)
        _stop(failed)
        versions.go_back(failed.stored())
        for link in UNITS.glob("*.wants/spanpulse-*"):
            if not link.exists():  # a unit that only the new version has
                link.unlink()
        run("systemctl", "daemon-reload")
    versions.discard()
    old = find_installation(part)
    run("systemctl", "start", "--no-block", *_names(old))
    if old.service and was_switched:
        run("sh", "-c", "systemctl try-restart grafana-server.service || true")


def _names(installation: Installation) -> list[str]:
    return [unit.name for unit in installation.units]


def _refuse_a_second_upgrade() -> None:
    try:
        fcntl.flock(os.open("/run/spanpulse-upgrade.lock", os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UpgradeError("Another upgrade is running on this machine.") from None
