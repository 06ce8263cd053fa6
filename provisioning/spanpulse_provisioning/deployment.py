"""What is to be set up: the sites, and where their server keeps its files and listens."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from spanpulse.errors import InputError
from spanpulse.exchange.orders import repository_folder, service_folder
from spanpulse.settings.site import FLEET_DATABASE, Site
from spanpulse_provisioning.addresses import CONSOLE_FOLDER, CONSOLE_PATH, CONSOLE_PORT

ADMIN, SERVICE, GRAFANA = "spanpulse.admin", "spanpulse.service", "spanpulse.grafana"
"""The server's own InfluxDB users. No structure's id has a dot, so none can clash with them."""

LOOPBACK = ("localhost", "127.0.0.1")
_NETWORK_DRIVERS = ("mqtt", "influxdb")


def _needs_no_device(site: Site) -> bool:
    return bool(site.sensors) and all(sensor.driver in _NETWORK_DRIVERS for sensor in site.sensors)


@dataclass(frozen=True)
class Gateway:
    site: Site
    url: str

    @property
    def id(self) -> str:
        return self.site.id

    @property
    def username(self) -> str:
        return (self.site.server and self.site.server.username) or self.id

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def on_this_box(self) -> bool:
        return self.host in LOOPBACK

    @property
    def suits_a_container(self) -> bool:
        return self.on_this_box and _needs_no_device(self.site)

    @property
    def credential_files(self) -> list[Path]:
        return [self.site.resolve(path) for each in self.site.sensors for path in each.credential_files]

    @property
    def devices(self) -> list[str]:
        """The ports and buses that its sensors name, whatever their drivers call that setting."""
        values = (str(value) for sensor in self.site.sensors for value in sensor.driver_settings.values())
        return sorted({value for value in values if re.fullmatch(r"/dev/\S+", value)})

    @property
    def repository(self) -> Path:
        return repository_folder(self.site)

    @property
    def service_folder(self) -> Path:
        return service_folder(self.site)


@dataclass(frozen=True)
class ConsoleSetup:
    """``port`` and ``grafana_port`` are on loopback, behind the front.

    ``host`` is the name that people use, if not the gateways'. It may have a ``certificate`` of its own.
    """

    port: int = CONSOLE_PORT
    grafana_port: int = 3000
    host: str | None = None
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if self.host is not None and not re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", self.host):
            raise InputError(f"--console-host takes a name such as shm.example.org, not {self.host!r}.")
        if self.files and not (self.host and self.certificate and self.key):
            raise InputError("Give --console-host, --console-certificate and --console-key together.")
        for path in self.files:
            if not path.is_file():
                raise InputError(f"There is no file {path}.")

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.certificate, self.key) if path]


@dataclass(frozen=True)
class Deployment:
    """``user`` runs the services, and ``programs`` is the folder of the Spanpulse commands.

    A site that names no server gets one on this box, at ``local_port``. If its sensors all report to other
    systems, it has no gateway in the field, and takes the port of the sites that have.
    """

    sites: tuple[Site, ...]
    folder: Path
    user: str
    programs: Path
    influx_port: int = 8086
    local_port: int = 8443
    console: ConsoleSetup = field(default_factory=ConsoleSetup)

    def __post_init__(self) -> None:
        self._check_addresses()
        self._check_names()
        folders = (path for site in self.sites for path in (service_folder(site), site.data_folder))
        for path in (self.folder, self.programs, *self.service_inputs, *self.console.files, *folders):
            if re.search(r"[$\x00-\x1f]", str(path)):
                raise InputError(
                    f"The services cannot use the path {str(path)!r}; choose one with no $ or line break."
                )

    @property
    def gateways(self) -> list[Gateway]:
        named = (urlsplit(site.server.url).port or 443 for site in self.sites if site.server)
        shared_port = next(named, self.local_port)

        def url(site: Site) -> str:
            port = shared_port if _needs_no_device(site) else self.local_port
            return site.server.url if site.server else f"https://localhost:{port}"

        return [Gateway(site, url(site)) for site in self.sites]

    @property
    def service_inputs(self) -> list[Path]:
        """The user's files that ``spanpulse serve`` reads."""
        lists = (site.resolve(path) for site in self.sites for path in site.notifications.files)
        return [*(site.path for site in self.sites), *lists]

    @property
    def hosts(self) -> list[str]:
        names = [self.console.host, *(gateway.host for gateway in self.gateways)]
        return sorted(set(filter(None, names)))

    @property
    def front_port(self) -> int:
        return urlsplit(self.gateways[0].url).port or 443

    @property
    def is_private(self) -> bool:
        """Whether neither a gateway nor a person comes from another machine."""
        return set(self.hosts) <= set(LOOPBACK)

    @property
    def people_url(self) -> str:
        """The front, as people reach it."""
        if self.console.host:
            return f"https://{self.console.host}:{self.front_port}".removesuffix(":443")
        return min(self.gateways, key=lambda gateway: gateway.on_this_box).url

    @property
    def console_url(self) -> str:
        return self.people_url + CONSOLE_PATH

    @property
    def console_folder(self) -> Path:
        return self.folder / CONSOLE_FOLDER

    @property
    def influx_url(self) -> str:
        return f"http://127.0.0.1:{self.influx_port}"

    def password_file(self, username: str) -> Path:
        return self.folder / "secrets" / f"{username}.password"

    def gateway_folder(self, gateway: Gateway) -> Path:
        return self.folder / "gateways" / gateway.id

    def _check_addresses(self) -> None:
        for gateway in self.gateways:
            address = urlsplit(gateway.url)
            if address.scheme != "https" or address.path:
                raise InputError(
                    f"{gateway.site.path}: the front speaks TLS, so write [server] url as "
                    "https://host[:port]; or leave [server] out, for one box."
                )
            if (address.port or 443) != self.front_port:
                raise InputError(
                    f"The sites of one server need one port: {gateway.url} has not {self.front_port}."
                )
        if self.front_port in (self.influx_port, self.influx_port + 2):
            raise InputError(
                f"The front and InfluxDB cannot share port {self.front_port}; set --influx-port."
            )
        taken = [self.front_port, self.influx_port, self.influx_port + 2]
        for name, port in (("console", self.console.port), ("grafana", self.console.grafana_port)):
            if port in taken:
                raise InputError(f"Two services cannot share port {port}; set --{name}-port.")
            taken.append(port)
        if self.console.certificate and self.console.host in [gateway.host for gateway in self.gateways]:
            raise InputError(
                f"Gateways trust only this server's own certificate for {self.console.host}; "
                "give the console another name for the same machine."
            )

    def _check_names(self) -> None:
        for what, names in (
            ("id", [gateway.id for gateway in self.gateways]),
            ("database", [FLEET_DATABASE, *(site.database for site in self.sites)]),
            ("username", [gateway.username for gateway in self.gateways]),
        ):
            for name, count in Counter(name.lower() for name in names).items():
                if count > 1:
                    raise InputError(f"The {what} {name!r} is used twice; give each structure its own.")
                if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
                    raise InputError(f"The {what} {name!r} may have only letters, digits, _ and -.")
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", self.user, re.ASCII):
            raise InputError(f"{self.user!r} is not the name of a system user.")
