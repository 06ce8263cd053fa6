"""Where updates come from. Nothing that a source hands over is trusted until python-tuf has checked it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from tuf.api.exceptions import DownloadHTTPError, SlowRetrievalError
from tuf.ngclient import FetcherInterface

from spanpulse.exchange.orders import repository_folder
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.settings.site import Site

_CHUNK_BYTES = 1 << 16
_SOCKET_TIMEOUT_S = 20.0
_FILE_TIMEOUT_S = 1800.0


class FolderSource(FetcherInterface):
    """A repository on this box or on a USB stick."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _fetch(self, url: str) -> Iterator[bytes]:
        path = self._folder / url
        if not path.is_file():
            raise DownloadHTTPError(f"{path} is missing", 404)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


class ServerSource(FetcherInterface):
    """A repository behind the front."""

    def __init__(self, connection: Connection, structure: str) -> None:
        self._client, self._place = InfluxClient(connection, _SOCKET_TIMEOUT_S), f"/updates/{structure}"

    def _fetch(self, url: str) -> Iterator[bytes]:
        deadline = time.monotonic() + _FILE_TIMEOUT_S
        try:
            for chunk in self._client.get(f"{self._place}/{url}"):
                if time.monotonic() > deadline:
                    raise SlowRetrievalError(f"{url} is taking too long")
                yield chunk
        except ServerError as error:
            if error.status is None:
                raise
            raise DownloadHTTPError(f"the server answered {error.status} for {url}", error.status) from error


def usual_source(site: Site) -> FetcherInterface:
    connection = Connection.of_gateway(site)
    return ServerSource(connection, site.id) if connection else FolderSource(repository_folder(site))
