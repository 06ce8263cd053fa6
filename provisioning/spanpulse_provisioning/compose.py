"""The server as containers. They share the host's network and paths, so the other files serve unchanged."""

from pathlib import Path
from typing import Any

from spanpulse_provisioning.deployment import SERVICE, Deployment

_FIRST_FREE_PORT = 1024


def service_environment(deployment: Deployment) -> dict[str, str]:
    return {
        "SPANPULSE_INFLUX_URL": deployment.influx_url,
        "SPANPULSE_INFLUX_USERNAME": SERVICE,
        "SPANPULSE_INFLUX_PASSWORD_FILE": str(deployment.password_file(SERVICE)),
        "SPANPULSE_CONSOLE_URL": deployment.console_url,
    }


def compose_file(deployment: Deployment) -> dict[str, Any]:
    folder, gateways = deployment.folder, deployment.gateways
    owner = folder.stat()
    as_owner = {"user": f"{owner.st_uid}:{owner.st_gid}"}
    # Folders, since an editor replaces a file, and a container would go on seeing the old one.
    site_folders = dict.fromkeys(site.path.parent for site in deployment.sites)
    address_lists = [path for path in deployment.service_inputs if path.parent not in site_folders]
    services: dict[str, dict[str, Any]] = {
        "influxdb": as_owner
        | {
            "image": "influxdb:1.12",
            "entrypoint": ["influxd", "run", "-config", str(folder / "influxdb/influxdb.conf")],
            "volumes": _mounts([folder / "influxdb"], [folder / "state/influxdb"]),
        },
        "front": as_owner
        | {
            "image": "nginx:1.30",
            "entrypoint": ["nginx", "-e", "stderr", "-c", str(folder / "nginx/nginx.conf")],
            "volumes": _mounts(
                [folder / "nginx", *deployment.console.files, *(g.repository for g in gateways)],
                [folder / "state/nginx", folder / "raw"],
            ),
        },
        "serve": as_owner
        | {
            "build": "image",
            "command": ["spanpulse", "serve", *(str(site.path) for site in deployment.sites)],
            "environment": service_environment(deployment),
            "volumes": _mounts(
                [deployment.password_file(SERVICE), *site_folders, *address_lists],
                [gateway.service_folder for gateway in gateways],
            ),
        },
        "console": as_owner
        | {
            "build": "image",
            "command": [
                *("spanpulse", "console", "--server", str(folder), "--port", str(deployment.console.port)),
                *(str(site.path) for site in deployment.sites),
            ],
            "environment": service_environment(deployment),
            "volumes": _mounts(
                [deployment.password_file(SERVICE), folder / "raw", *site_folders],
                [deployment.console_folder, *(gateway.service_folder for gateway in gateways)],
            ),
        },
        "grafana": {
            "image": "grafana/grafana:12.4.12",
            "env_file": ["secrets/grafana.env"],
            "volumes": [*_mounts([folder / "grafana"], []), "grafana:/var/lib/grafana"],
        },
    }
    for gateway in (each for each in gateways if each.suits_a_container):
        home = deployment.gateway_folder(gateway)
        services[f"spanpulse-edge-{gateway.id}"] = as_owner | {
            "build": "image",
            "command": ["spanpulse-edge", "run", str(home)],
            "volumes": _mounts([home, *gateway.credential_files], [gateway.site.data_folder]),
        }
    # On the host's network, a container can take a port such as 443 only as root.
    if owner.st_uid == 0 or deployment.front_port < _FIRST_FREE_PORT:
        services["front"]["user"] = "0:0"
        services["front"]["entrypoint"] += ["-g", "user root;"]
    common = {"network_mode": "host", "restart": "unless-stopped", "security_opt": ["no-new-privileges:true"]}
    return {
        "name": "spanpulse",
        "services": {name: service | common for name, service in services.items()},
        "volumes": {"grafana": {}},
    }


def _mounts(readable: list[Path], writable: list[Path]) -> list[dict[str, Any]]:
    paths = dict.fromkeys(readable, True) | dict.fromkeys(writable, False)
    return [
        {"type": "bind", "source": str(p), "target": str(p), "read_only": fixed} for p, fixed in paths.items()
    ]
