"""InfluxDB's databases, retention and users, and carrying them out on a running server."""

import time
from contextlib import suppress

from spanpulse.errors import SpanpulseError
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.influx.text import identifier, literal
from spanpulse.settings.site import FLEET_DATABASE
from spanpulse_provisioning.credentials import password
from spanpulse_provisioning.deployment import ADMIN, GRAFANA, SERVICE, Deployment

# A structure's history is kept for good, in few shards. The fleet's summary is soon out of date.
_STRUCTURE_RETENTION = "DURATION INF REPLICATION 1 SHARD DURATION 52w"
_FLEET_RETENTION = "DURATION 90d REPLICATION 1 SHARD DURATION 7d"


def usernames(deployment: Deployment) -> list[str]:
    return [SERVICE, GRAFANA, *(gateway.username for gateway in deployment.gateways)]


def statements(deployment: Deployment) -> list[str]:
    """All but the users themselves, whose passwords stay in their own files. Each may be run again."""
    planned = _database(FLEET_DATABASE, _FLEET_RETENTION)
    for gateway in deployment.gateways:
        planned += _database(gateway.site.database, _STRUCTURE_RETENTION)
        planned.append(
            f"GRANT WRITE ON {identifier(gateway.site.database)} TO {identifier(gateway.username)}"
        )
    return planned


def apply(deployment: Deployment, patience_s: float = 0) -> None:
    """Create the users and databases. A server with no users yet gets its administrator first."""
    admin = _administrator(deployment, patience_s)
    existing = {row["user"] for row in admin.rows("", "SHOW USERS")}
    for name in usernames(deployment):
        user, secret = identifier(name), literal(password(deployment, name))
        if name not in existing:
            admin.rows("", f"CREATE USER {user} WITH PASSWORD {secret}")
        elif not _accepts(_client(deployment, name)):
            admin.rows("", f"SET PASSWORD FOR {user} = {secret}")
    for statement in statements(deployment):
        admin.rows("", statement)


def _database(name: str, retention: str) -> list[str]:
    database = identifier(name)
    return [
        f"CREATE DATABASE {database}",
        f'ALTER RETENTION POLICY "autogen" ON {database} {retention} DEFAULT',
        f"GRANT ALL ON {database} TO {identifier(SERVICE)}",
        f"GRANT READ ON {database} TO {identifier(GRAFANA)}",
    ]


def _administrator(deployment: Deployment, patience_s: float) -> InfluxClient:
    anyone = InfluxClient(Connection(deployment.influx_url))
    _wait_for(anyone, deployment, patience_s)
    anyone.require_long_queries()
    if anyone.generation() != 1:
        raise SpanpulseError(
            f"{deployment.influx_url} is InfluxDB 2, in which Spanpulse cannot create databases or users. "
            "Use InfluxDB 1, or set this one up by hand as the manual's page on InfluxDB says."
        )
    if _accepts(anyone):
        raise SpanpulseError(
            f"The InfluxDB at {deployment.influx_url} asks for no password, so it is not this set-up's. "
            "Stop it (`systemctl disable --now influxdb`), or choose another --influx-port."
        )
    admin = _client(deployment, ADMIN)
    if not _accepts(admin):
        secret = literal(password(deployment, ADMIN))
        with suppress(ServerError):
            anyone.rows("", f"CREATE USER {identifier(ADMIN)} WITH PASSWORD {secret} WITH ALL PRIVILEGES")
    if not _accepts(admin):
        raise SpanpulseError(
            f"The InfluxDB at {deployment.influx_url} has other administrators. Have one create {ADMIN!r} "
            f"with all privileges and the password in {deployment.password_file(ADMIN)}."
        )
    return admin


def _wait_for(client: InfluxClient, deployment: Deployment, patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return client.ping()
        except ServerError as error:
            if time.monotonic() >= deadline:
                start = f"influxd run -config {deployment.folder}/influxdb/influxdb.conf"
                raise SpanpulseError(f"{error} Start it with `{start}`, and apply again.") from error
            time.sleep(0.5)


def _client(deployment: Deployment, username: str) -> InfluxClient:
    return InfluxClient(Connection(deployment.influx_url, username, password(deployment, username)))


def _accepts(client: InfluxClient) -> bool:
    try:
        client.rows("", "SHOW DATABASES")
    except ServerError as error:
        if error.status not in (401, 403):
            raise
        return False
    return True
