"""What is installed on this machine, as its systemd units tell it."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from spanpulse_provisioning.addresses import ARGUMENTS_FILE
from spanpulse_provisioning.upgrade.programs import UpgradeError

UNITS = Path("/etc/systemd/system")
FRONT, INFLUXDB, GATEWAY = "spanpulse-front.service", "spanpulse-influxdb.service", "spanpulse-edge.service"
_SERVICE = "spanpulse-serve.service"
_SETUP = (
    *("influxdb", "nginx", "grafana", "systemd", "secrets", "gateways"),
    *("install.sh", "service.env", "compose.yaml", ARGUMENTS_FILE, ".started"),
)


@dataclass(frozen=True)
class SystemdUnit:
    name: str
    text: str

    def words(self, key: str) -> list[str]:
        """The words of all the lines with this key."""
        lines = re.findall(rf"^{key}=(.*)", self.text.replace("\\\n", " "), re.MULTILINE)
        return [word.replace("%%", "%") for line in lines for word in shlex.split(line)]

    @property
    def command(self) -> list[str]:
        return self.words("ExecStart")

    @property
    def environment(self) -> Path:
        """The virtual environment that it runs from."""
        return Path(self.command[0]).parents[1]

    @property
    def is_agent(self) -> bool:
        return self.name.startswith("spanpulse-edge")

    @property
    def writable(self) -> list[Path]:
        return [Path(word) for word in self.words("ReadWritePaths")]

    def as_its_user(self, *command: object) -> list[object]:
        return ["runuser", "-u", *self.words("User"), "--", "env", *self.words("Environment"), *command]


@dataclass(frozen=True)
class Installation:
    """A server with the agents on its box, or a gateway. ``service`` is the server's ``spanpulse serve``."""

    environment: Path
    units: tuple[SystemdUnit, ...]
    service: SystemdUnit | None = None
    server_folder: Path | None = None

    @property
    def agents(self) -> list[SystemdUnit]:
        return [unit for unit in self.units if unit.is_agent]

    def stored(self) -> list[Path]:
        """What a new version may rewrite in a format that the old one cannot read.

        A repository is left out. Gateways refuse one that goes back, and the service signs it anew by itself.
        """
        paths = [UNITS / unit.name for unit in self.units]
        for agent in self.agents:
            paths += [*agent.writable[0].glob("journal.sqlite*"), agent.writable[0] / "updates"]
        if self.service and self.server_folder:
            paths += [self.server_folder / name for name in _SETUP]
            paths += [UNITS / "grafana-server.service.d/spanpulse.conf"]
            for folder in self.service.writable:
                paths += [path for path in folder.iterdir() if path.name != "repository"]
        return [path for path in paths if path.exists()]

    def provision_arguments(self) -> list[str]:
        """Version 0.1.0 kept no note of them, so there they are read from what it wrote."""
        assert self.service and self.server_folder
        if (note := self.server_folder / ARGUMENTS_FILE).exists():
            return list(json.loads(note.read_text()))
        variables = dict(word.split("=", 1) for word in self.service.words("Environment"))
        front = (self.server_folder / "nginx/nginx.conf").read_text()
        return [
            *self.service.command[2:],
            f"--output={self.server_folder}",
            f"--user={self.service.words('User')[0]}",
            f"--influx-port={urlsplit(variables['SPANPULSE_INFLUX_URL']).port}",
            "--port=" + re.findall(r"listen \S*?(\d+) ssl", front)[0],
        ]


def find_installation(part: str, folder: Path = UNITS) -> Installation:
    units = {
        path.name: SystemdUnit(path.name, path.read_text())
        for path in sorted(folder.glob("spanpulse-*.service"))
    }
    service, gateway = units.get(_SERVICE), units.pop(GATEWAY, None)
    is_shared = service and gateway and service.environment == gateway.environment
    if part == "server" and service:
        own = [*units.values(), gateway] if gateway and is_shared else units.values()
        server_folder = Path(units[INFLUXDB].command[-1]).parents[1]
        return Installation(service.environment, tuple(own), service, server_folder)
    if part == "gateway" and gateway and not is_shared:
        return Installation(gateway.environment, (gateway,))
    hint = " The agents on a server's box are upgraded with the server." if service else ""
    raise UpgradeError(f"No {part} of its own is installed in {folder}.{hint}")
