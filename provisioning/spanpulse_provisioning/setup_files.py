"""All the set-up files of a deployment, and writing those that have changed."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from spanpulse.errors import InputError
from spanpulse.files import replacing
from spanpulse_provisioning import credentials, influxdb
from spanpulse_provisioning.addresses import ARGUMENTS_FILE, CONSOLE_FOLDER
from spanpulse_provisioning.compose import compose_file, service_environment
from spanpulse_provisioning.deployment import ADMIN, GRAFANA, Deployment, Gateway
from spanpulse_provisioning.gateway import AUTHORITY_FILE, PASSWORD_FILE, gateway_site_file
from spanpulse_provisioning.grafana import alerts, dashboards, sources

GATEWAY_HOME = Path("/var/lib/spanpulse")
GATEWAY_PROGRAMS = Path("/opt/spanpulse/bin")
_GRAFANA_LOGIN = "grafana.login"
_GATEWAY_UNITS = (
    "systemd/spanpulse-edge-*.service",
    "gateways/*/spanpulse-edge.service",
    "gateways/*/install.sh",
)

File = tuple[str, str | bytes]


def write_setup(deployment: Deployment) -> list[Path]:
    """Write the set-up, and return the files that changed. Each site's repository must exist."""
    _refuse_to_drop_a_gateway(deployment)
    for name in (ADMIN, *influxdb.usernames(deployment)):
        credentials.password(deployment, name)
    credentials.server_certificate(deployment)
    credentials.session_key(deployment)
    for name in ("state/influxdb", "state/nginx", "raw", "gateways"):
        (deployment.folder / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    files = [*_server_files(deployment), *_grafana_files(deployment)]
    for gateway in deployment.gateways:
        files += _gateway_files(deployment, gateway)
        if gateway.suits_a_container:  # Compose mounts only what exists
            gateway.site.data_folder.mkdir(parents=True, exist_ok=True)
    changed = [
        deployment.folder / name for name, content in files if _update(deployment.folder, name, content)
    ]
    return changed + _remove_former_units(deployment.folder, {name for name, _ in files})


def _remove_former_units(folder: Path, wanted: set[str]) -> list[Path]:
    """A gateway that is retired, or moves to or from this box, must not be started where it was."""
    found = (path for pattern in _GATEWAY_UNITS for path in folder.glob(pattern))
    former = [path for path in found if path.relative_to(folder).as_posix() not in wanted]
    for path in former:
        path.unlink()
    return former


def _refuse_to_drop_a_gateway(deployment: Deployment) -> None:
    known = {path.parent.name for path in deployment.folder.glob("gateways/*/site.toml")}
    if left_out := sorted(known - {site.id for site in deployment.sites}):
        raise InputError(
            f"{deployment.folder} also serves {', '.join(left_out)}, which would be locked out. Name every "
            f"site; to retire one, first delete its folder in {deployment.folder / 'gateways'}."
        )


def _server_files(deployment: Deployment) -> Iterator[File]:
    hashes = (
        f"{g.username}:{credentials.password_hash(deployment, g.username)}\n" for g in deployment.gateways
    )
    yield "influxdb/influxdb.conf", _render("influxdb.conf", deployment)
    yield "influxdb/databases.influxql", "".join(f"{line};\n" for line in influxdb.statements(deployment))
    yield "nginx/nginx.conf", _render("nginx.conf", deployment)
    yield "nginx/gateways.password", "".join(hashes)
    yield "nginx/grafana.password", f"proxy_set_header {credentials.grafana_header(deployment)} $person;\n"
    yield f"{CONSOLE_FOLDER}/hosts", "".join(f"{host}\n" for host in deployment.hosts)
    for unit in ("influxdb", "front", "serve", "console"):
        yield f"systemd/spanpulse-{unit}.service", _render(f"{unit}.service", deployment)
    yield "systemd/grafana-server.service.d/spanpulse.conf", _render("grafana.conf", deployment)
    yield "install.sh", _render("install.sh", deployment)
    yield ARGUMENTS_FILE, json.dumps(_arguments(deployment), indent=1)
    yield "service.env", _render("service.env", deployment)
    yield "compose.yaml", _yaml(compose_file(deployment))
    yield "image/Dockerfile", _render("Dockerfile", deployment)


def _arguments(deployment: Deployment) -> list[str]:
    options = {
        "output": deployment.folder,
        "user": deployment.user,
        "influx-port": deployment.influx_port,
        "port": deployment.local_port,
        "console-port": deployment.console.port,
        "grafana-port": deployment.console.grafana_port,
        "console-host": deployment.console.host,
        "console-certificate": deployment.console.certificate,
        "console-key": deployment.console.key,
    }
    given = (f"--{name}={value}" for name, value in options.items() if value is not None)
    return [*(str(site.path) for site in deployment.sites), *given]


def _grafana_files(deployment: Deployment) -> Iterator[File]:
    reader, login = (credentials.password(deployment, name) for name in (GRAFANA, _GRAFANA_LOGIN))
    header = credentials.grafana_header(deployment)
    yield "secrets/grafana.env", _render("grafana.env", deployment, reader=reader, login=login, header=header)
    yield "grafana/datasources/spanpulse.yaml", _yaml(sources.data_sources(deployment))
    yield "grafana/dashboards/spanpulse.yaml", _yaml(sources.dashboard_provider(deployment))
    yield "grafana/alerting/spanpulse.yaml", _yaml(alerts.alert_rules())
    for name, dashboard in dashboards.dashboards(deployment.sites).items():
        yield f"grafana/dashboards/json/{name}.json", json.dumps(dashboard, indent=1)


def _gateway_files(deployment: Deployment, gateway: Gateway) -> Iterator[File]:
    folder = f"gateways/{gateway.id}"
    yield f"{folder}/site.toml", gateway_site_file(gateway)
    yield f"{folder}/{PASSWORD_FILE}", credentials.password(deployment, gateway.username)
    yield f"{folder}/{AUTHORITY_FILE}", credentials.authority_certificate(deployment)
    yield f"{folder}/{gateway.id}.root.json", (gateway.repository / "metadata/1.root.json").read_bytes()
    if gateway.on_this_box:
        home, data = deployment.gateway_folder(gateway), gateway.site.data_folder
        unit = _render("edge.service", deployment, gateway=gateway, home=home, data=data)
        yield f"systemd/spanpulse-edge-{gateway.id}.service", unit
    else:
        there = {"gateway": gateway, "user": "spanpulse", "programs": GATEWAY_PROGRAMS, "home": GATEWAY_HOME}
        data = GATEWAY_HOME / gateway.site.storage.folder
        yield f"{folder}/spanpulse-edge.service", _render("edge.service", deployment, data=data, **there)
        yield f"{folder}/install.sh", _render("install-gateway.sh", deployment, data=data, **there)


def _update(folder: Path, name: str, content: str | bytes) -> bool:
    path, content = folder / name, content.encode() if isinstance(content, str) else content
    if path.exists() and path.read_bytes() == content:
        return False
    with replacing(path, private=name.startswith("secrets/") or name.endswith(".password")) as new:
        new.write_bytes(content)
        if path.exists() and path.stat().st_uid != new.stat().st_uid:
            with suppress(PermissionError):  # after root has run this, the running front must still read it
                os.chown(new, path.stat().st_uid, path.stat().st_gid)
    return True


def _yaml(document: Any) -> str:
    return yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False, allow_unicode=True)


def _quoted(text: object) -> str:
    """A string as nginx, TOML and systemd all read it."""
    return json.dumps(str(text), ensure_ascii=False)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
_TEMPLATES.filters.update(
    quoted=_quoted,
    unit=lambda text: _quoted(text).replace("%", "%%"),
    shell=lambda text: shlex.quote(str(text)),
)


def _render(template: str, deployment: Deployment, **values: Any) -> str:
    common = {"folder": deployment.folder, "user": deployment.user, "programs": deployment.programs}
    environment = service_environment(deployment)
    return _TEMPLATES.get_template(template).render(
        common | values, deployment=deployment, environment=environment
    )
