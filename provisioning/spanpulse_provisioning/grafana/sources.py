"""Where Grafana finds its data and its dashboards."""

import hashlib
from typing import Any

from spanpulse.settings.site import FLEET_DATABASE
from spanpulse_provisioning.deployment import GRAFANA, Deployment

FLEET = "spanpulse-fleet"
FOLDER = "Spanpulse"
_LONGEST_UID = 40


def source_uid(structure_id: str) -> str:
    """The id, shortened if it is longer than Grafana allows."""
    if len(structure_id) <= _LONGEST_UID:
        return structure_id
    return f"{structure_id[: _LONGEST_UID - 9]}-{hashlib.sha256(structure_id.encode()).hexdigest()[:8]}"


def data_sources(deployment: Deployment) -> dict[str, Any]:
    """One for the fleet, and one for each structure, since each has its own database."""
    sources = [_source(deployment, FLEET, FLEET, FLEET_DATABASE)]
    for site in deployment.sites:
        name = " ".join(site.structure.name.split())[:110]
        sources.append(_source(deployment, source_uid(site.id), f"{name} [{site.id}]", site.database))
    return {"apiVersion": 1, "prune": True, "datasources": sources}


def dashboard_provider(deployment: Deployment) -> dict[str, Any]:
    options = {"path": str(deployment.folder / "grafana/dashboards/json")}
    return {
        "apiVersion": 1,
        "providers": [{"name": "spanpulse", "folder": FOLDER, "type": "file", "options": options}],
    }


def _source(deployment: Deployment, uid: str, name: str, database: str) -> dict[str, Any]:
    return {
        "name": name.replace("$", "$$"),
        "uid": uid,
        "type": "influxdb",
        "access": "proxy",
        "url": deployment.influx_url,
        "basicAuth": True,
        "basicAuthUser": GRAFANA,
        "jsonData": {"dbName": database, "httpMode": "POST"},
        "secureJsonData": {"basicAuthPassword": "$SPANPULSE_GRAFANA_PASSWORD"},
    }
