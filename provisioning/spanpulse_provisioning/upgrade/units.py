"""The state of systemd's units, and leaving alone those that an administrator has stopped or disabled."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spanpulse_provisioning.upgrade.installation import SystemdUnit
from spanpulse_provisioning.upgrade.programs import run

RUNTIME = Path("/run")
"""What is here ends with the next boot, as does the effect of `systemctl stop`."""


def unit_property(unit: SystemdUnit, name: str) -> str:
    return run("systemctl", "show", "--value", "--property", name, unit.name).strip()


@contextmanager
def stopped_on_purpose(units: Sequence[SystemdUnit]) -> Iterator[list[str]]:
    """Yields the names of the stopped units. Afterwards it disables again what provisioning has enabled.

    An upgrade that was killed, or could not go back, has stopped units itself. So it leaves a note of how it
    found them. A unit that someone has started since then no longer counts as stopped.
    """
    note = RUNTIME / "spanpulse-upgrade.json"
    if not note.exists():
        stopped = [unit.name for unit in units if _is_stopped(unit)]
        disabled = [unit.name for unit in units if unit_property(unit, "UnitFileState") == "disabled"]
        note.write_text(json.dumps([stopped, disabled]))
    noted, disabled = json.loads(note.read_text())
    stopped = [unit.name for unit in units if unit.name in noted and _is_stopped(unit)]
    try:
        yield stopped
    finally:
        remaining = [unit for unit in units if unit_property(unit, "UnitFileState")]  # not the retired ones
        if names := [unit.name for unit in remaining if unit.name in disabled]:
            run("systemctl", "disable", *names)
        if not any(_is_stopped(unit) for unit in remaining if unit.name not in stopped):
            note.unlink()


def _is_stopped(unit: SystemdUnit) -> bool:
    """Ours are restarted without end, so only a person stops one. One with a job is waiting to start."""
    return unit_property(unit, "ActiveState") in ("inactive", "failed") and not unit_property(unit, "Job")


@contextmanager
def held_back(names: Collection[str]) -> Iterator[None]:
    """Within the block, systemd skips each start of these units."""
    drop_ins = [RUNTIME / f"systemd/system/{name}.d/upgrade.conf" for name in names]
    for drop_in in drop_ins:
        drop_in.parent.mkdir(parents=True, exist_ok=True)
        drop_in.write_text(f"[Unit]\nConditionPathExists=!{drop_in}\n")
    try:
        run("systemctl", "daemon-reload")
        yield
    finally:
        for drop_in in drop_ins:
            drop_in.unlink()  # which also meets the condition
