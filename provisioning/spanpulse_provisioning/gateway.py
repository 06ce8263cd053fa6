"""The site file that goes to a gateway: the user's own, comments and all, pointed at the server."""

from typing import Any

import tomlkit

from spanpulse.textfile import read_text
from spanpulse_provisioning.deployment import Gateway

PASSWORD_FILE = "server.password"
AUTHORITY_FILE = "authority.crt"
_HEADER = "# Written by `spanpulse provision`. Change the original, and run that again.\n\n"
_FOR_THE_SERVER_ALONE = ("notifications", "training")


def gateway_site_file(gateway: Gateway) -> str:
    document: Any = tomlkit.parse(read_text(gateway.site.path))
    for section in _FOR_THE_SERVER_ALONE:
        document.pop(section, None)
    for key in ("root_file", "service_folder"):
        document.get("updates", {}).pop(key, None)
    server = document.setdefault("server", {})
    server.pop("password", None)
    server.update(url=gateway.url, password_file=PASSWORD_FILE, ca_file=AUTHORITY_FILE)
    if gateway.on_this_box:
        _keep_paths(document, gateway)
    return _HEADER + tomlkit.dumps(document)


def _keep_paths(document: Any, gateway: Gateway) -> None:
    """On one box, the copy carries on with the original's journal and files."""
    document.setdefault("storage", {})["folder"] = str(gateway.site.data_folder)
    for sensor, table in zip(gateway.site.sensors, document.get("sensors", []), strict=True):
        table.update({key: str(gateway.site.resolve(path)) for key, path in sensor.paths.items()})
