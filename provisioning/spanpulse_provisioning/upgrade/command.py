"""The steps of an upgrade."""

import argparse
import fcntl
import os
import signal
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spanpulse_provisioning.upgrade import health
from spanpulse_provisioning.upgrade.front import require_upgraded_server
from spanpulse_provisioning.upgrade.installation import (
    FRONT,
    GATEWAY,
    INFLUXDB,
    UNITS,
    Installation,
    SystemdUnit,
    find_installation,
)
from spanpulse_provisioning.upgrade.programs import UpgradeError, run, say
from spanpulse_provisioning.upgrade.units import held_back, stopped_on_purpose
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
    found = find_installation(part)
    with stopped_on_purpose(found.units) as stopped:
        _Upgrade(part, Versions(found.environment), provision_options, stopped).run(pip_arguments)
    say(f"The {part} is upgraded.")
    for name in stopped:
        say(f"{name} was stopped before, and still is. To start it, run `systemctl start {name}`.")


@dataclass(frozen=True)
class _Upgrade:
    """``stopped`` names the units that an administrator has stopped. Neither version starts them."""

    part: str
    versions: Versions
    provision_options: Sequence[str]
    stopped: Collection[str]

    def run(self, pip_arguments: Sequence[str]) -> None:
        if self.versions.is_going_back:
            say("An earlier upgrade was interrupted while going back. Finishing that first.")
            self._go_back()
        self._require_what_the_trial_needs()
        if self.versions.can_go_back:
            say("An earlier upgrade was interrupted. Trying what it left.")
            _stop(find_installation(self.part))
            self._start_or_go_back(before={}, resumed=True)
        old = find_installation(self.part)
        if not old.service:
            require_upgraded_server(old.agents[0])
        say(f"Installing the new version beside {old.environment}. The old one goes on running.")
        try:
            self.versions.build(*pip_arguments)
            before = {one.name: health.latest_heartbeat(one) for one in old.agents if health.is_running(one)}
            say("Stopping the old version, and saving what it has stored.")
            _stop(old)
            self.versions.switch(old.stored())
        except BaseException:
            self._go_back()
            raise
        self._start_or_go_back(before)

    def _require_what_the_trial_needs(self) -> None:
        needed = INFLUXDB if self.part == "server" else GATEWAY
        if needed in self.stopped:
            raise UpgradeError(
                f"{needed} is stopped, and the new version cannot be tried without it. "
                f"Run `systemctl start {needed}`, and then upgrade."
            )

    def _start_or_go_back(self, before: Mapping[str, health.Heartbeat], *, resumed: bool = False) -> None:
        """If the upgrade is ``resumed``, the new version may have been monitoring for weeks meanwhile."""
        say("Starting the new version, and watching it.")
        try:
            if self.part == "server":
                self._start_server(before)
            else:
                _start(find_installation(self.part).units, before)
        except BaseException as error:
            say(f"The new version did not start. {error}")
            say("Going back. `journalctl -u 'spanpulse-*'` has its log.")
            if resumed:
                failed = find_installation(self.part)
                _stop(failed)
                say(f"What the new version has stored is kept in {self.versions.set_aside(failed.stored())}.")
            self._go_back()
            message = f"The {self.part} is not upgraded. Its old version has been started again."
            raise UpgradeError(message) from error
        self.versions.discard()

    def _start_server(self, before: Mapping[str, health.Heartbeat]) -> None:
        """The front comes last, so that there is nothing in InfluxDB to take back."""
        started_s, installed = time.time(), find_installation("server")
        assert installed.service
        program, _, *sites = installed.service.command
        with held_back({FRONT, *self.stopped}):
            run("systemctl", "stop", FRONT)
            arguments = (*installed.provision_arguments(), *self.provision_options)
            say(run(program, "provision", *arguments, "--apply").strip())
            run(*installed.service.as_its_user(program, "status", *sites))  # it opens every ledger
            units = {unit.name: unit for unit in self._units_to_start()}
            front = units.pop(FRONT, None)
            run("systemctl", "start", "--no-block", *units)
            # An agent that did not run before is no reason to go back.
            watched = [unit for unit in units.values() if not unit.is_agent or unit.name in before]
            health.await_health(watched, before, started_s)
        if front:
            _start([front], before)

    def _go_back(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._restore_and_start()
        except (UpgradeError, OSError) as error:
            raise UpgradeError(
                f"{error}\nGoing back failed, and the services may be stopped. "
                "Mend the cause, and run this command again."
            ) from error

    def _restore_and_start(self) -> None:
        if was_switched := self.versions.can_go_back:
            failed = find_installation(self.part)
            _stop(failed)
            self.versions.go_back(failed.stored())
            for link in UNITS.glob("*.wants/spanpulse-*"):
                if not link.exists():  # a unit that only the new version has
                    link.unlink()
            run("systemctl", "daemon-reload")
        self.versions.discard()
        if units := self._units_to_start():
            run("systemctl", "start", "--no-block", *_names(units))
        if self.part == "server" and was_switched:
            run("sh", "-c", "systemctl try-restart grafana-server.service || true")

    def _units_to_start(self) -> list[SystemdUnit]:
        return [unit for unit in find_installation(self.part).units if unit.name not in self.stopped]


def _start(units: Sequence[SystemdUnit], before: Mapping[str, health.Heartbeat]) -> None:
    since_s = time.time()
    run("systemctl", "start", "--no-block", *_names(units))
    health.await_health(units, before, since_s)


def _stop(installation: Installation) -> None:
    if installation.service:  # first, or it would report that InfluxDB is gone
        run("systemctl", "stop", installation.service.name)
    run("systemctl", "stop", *_names(installation.units))
    # A unit that is stopped between two restarts keeps their count, and the new version would be blamed.
    run("systemctl", "reset-failed", "--all", "spanpulse-*")


def _names(units: Sequence[SystemdUnit]) -> list[str]:
    return [unit.name for unit in units]


def _refuse_a_second_upgrade() -> None:
    try:
        fcntl.flock(os.open("/run/spanpulse-upgrade.lock", os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UpgradeError("Another upgrade is running on this machine.") from None
