"""Whether the new version has started: its units stay up, and each agent does what it did before."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from spanpulse_provisioning.upgrade.installation import SystemdUnit
from spanpulse_provisioning.upgrade.programs import UpgradeError, run
from spanpulse_provisioning.upgrade.units import unit_property

Heartbeat = Mapping[str, Any]

_STEADY_S = 15.0
_LOOK_EVERY_S = 10.0
_HEARTBEATS_AWAITED = 2
_USUAL_INTERVAL_S = 300.0


def latest_heartbeat(agent: SystemdUnit) -> Heartbeat:
    """Empty if there is none, or it cannot be read."""
    program, _, site = agent.command
    try:
        return json.loads(run(*agent.as_its_user(program, "status", site, "--json")))["heartbeat"] or {}
    except UpgradeError:
        return {}


def shortcoming(before: Heartbeat, now: Heartbeat, started_s: float) -> str:
    """Empty if all is well. An agent's first heartbeat has no sensors, since they have not started yet."""
    if now.get("time_s", 0) < started_s or not now["sensors"]:
        return "has not reported on its sensors"
    if before.get("bundle_version") and not now["bundle_version"]:
        return f"has lost its bundle. {now['update_problem']}"
    working = {name for name, sensor in before.get("sensors", {}).items() if not sensor["problem"]}
    for name, sensor in now["sensors"].items():
        if sensor["problem"] and name in working:
            return f"cannot read {name}, which worked before: {sensor['problem']}"
    return ""


def await_health(units: Sequence[SystemdUnit], before: Mapping[str, Heartbeat], started_s: float) -> None:
    """Raises unless all is well. ``before`` has the agents' last heartbeats under the old version."""
    since_s = time.monotonic()
    for agent in (unit for unit in units if unit.is_agent):
        earlier = before.get(agent.name, {})
        patience_s = _HEARTBEATS_AWAITED * max(earlier.get("interval_s", 0), _USUAL_INTERVAL_S) + _STEADY_S
        while problem := shortcoming(earlier, latest_heartbeat(agent), started_s):
            if time.monotonic() > since_s + patience_s:
                raise UpgradeError(f"{agent.name} {problem}")
            time.sleep(_LOOK_EVERY_S)
            _require_running(units, started_s)
    time.sleep(max(since_s + _STEADY_S - time.monotonic(), 0))
    _require_running(units, started_s)


def is_running(unit: SystemdUnit) -> bool:
    return unit_property(unit, "SubState") == "running"


def _require_running(units: Sequence[SystemdUnit], started_s: float) -> None:
    for unit in units:
        if (
            unit_property(unit, "SubState") not in ("start", "running")
            or unit_property(unit, "NRestarts") != "0"
        ):
            log = run("journalctl", "--unit", unit.name, f"--since=@{started_s:.0f}", "--lines=30", "-ocat")
            raise UpgradeError(f"{unit.name} stopped:\n{log}")
