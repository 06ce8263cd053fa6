"""Whether the server can be reached, for the installer."""

from spanpulse.errors import SpanpulseError
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.settings.site import Site


def server_problem(site: Site) -> str:
    """Empty if the gateway may write to its database, or has no server. Nothing is stored."""
    try:
        if connection := Connection.of_gateway(site):
            client = InfluxClient(connection, timeout_s=10)
            client.require_long_queries()
            client.write(site.database, [])
    except SpanpulseError as error:
        return str(error)
    return ""
