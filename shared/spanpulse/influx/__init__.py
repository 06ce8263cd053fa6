"""InfluxDB: the schema, and a client for ``/write`` and InfluxQL, which versions 1, 2 and 3 all serve."""

from spanpulse.influx.connection import Connection, certificate_file, read_password
from spanpulse.influx.line_protocol import line

__all__ = ["Connection", "certificate_file", "client", "line", "points", "read_password", "schema", "text"]
