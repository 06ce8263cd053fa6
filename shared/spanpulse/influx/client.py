"""Requests to InfluxDB, or to the front that stands before it. No redirect is followed.

influxdb-client is not used for them: its requests go to /api/v2, which InfluxDB 1 lacks.
"""

from __future__ import annotations

import gzip
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

import urllib3

from spanpulse.errors import SpanpulseError
from spanpulse.influx.connection import Connection

_TIMEOUT_S, _CONNECT_TIMEOUT_S = 120.0, 10.0
_CHUNK_ROWS = 2000
_LONGEST_ERROR, _PIECE_BYTES = 4096, 1 << 16
_ADVICE = {
    401: "Check the user name and the password.",
    403: "This user lacks the right; a gateway's credential can only write.",
    404: "Check the url, and that the database exists; `spanpulse provision` creates it.",
}


class ServerError(SpanpulseError):
    """``status`` is None if no answer came. ``detail`` is InfluxDB's own message, and empty from a proxy."""

    def __init__(self, message: str, status: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail


@dataclass(frozen=True)
class QuerySeries:
    """Part of a query's answer. The column ``time`` is in milliseconds."""

    name: str = ""
    columns: list[str] = field(default_factory=list)
    values: list[list[Any]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)


class InfluxClient:
    """Safe to share between threads. Every method raises ``ServerError`` when the server fails."""

    def __init__(self, connection: Connection, timeout_s: float = _TIMEOUT_S) -> None:
        self.url = connection.url.rstrip("/")
        self._timeout = urllib3.Timeout(connect=min(timeout_s, _CONNECT_TIMEOUT_S), read=timeout_s)
        self._pool = urllib3.PoolManager(ca_certs=connection.ca_file and str(connection.ca_file), maxsize=16)
        credential = b64encode(f"{connection.username}:{connection.password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {credential}"} if connection.password else {}
        self._generation: int | None = None

    def ping(self) -> None:
        with self._request("GET", "/ping", {200, 204}) as response:
            version = re.search(r"\d+", response.headers.get("X-Influxdb-Version", ""))
            if response.status == 200 and not version:
                raise ServerError(f"{self.url} did not answer as InfluxDB does; check the url.", 200)
        self._generation = int(version[0]) if version else 1

    def generation(self) -> int:
        """1, 2 or 3: the major version of the server. It is asked once."""
        if self._generation is None:
            self.ping()
        return self._generation or 1

    def require_long_queries(self) -> None:
        """Refuse at once a server that would work for three days, and then fail."""
        if self.generation() >= 3:
            raise ServerError(
                f"{self.url} is InfluxDB 3, which Spanpulse cannot use: its Core edition refuses a query "
                "over more than about three days, so alarms and training would stop. Use InfluxDB 1 or 2."
            )

    def write(self, database: str, lines: Iterable[str]) -> None:
        """Only 204 counts as stored: a login page on the way answers 200."""
        body = gzip.compress("\n".join(lines).encode(), compresslevel=4)
        headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain; charset=utf-8"}
        with self._request("POST", f"/write?{urlencode({'db': database})}", {204}, body, headers):
            pass

    def get(self, path: str) -> Iterator[bytes]:
        """A file that the front serves, in pieces as it arrives."""
        with self._request("GET", path, {200}) as response:
            while piece := response.read1(_PIECE_BYTES):
                yield piece

    def put(self, path: str, content: bytes) -> None:
        with self._request("PUT", path, {201, 204}, content, {"Content-Type": "application/octet-stream"}):
            pass

    def query(self, database: str, statement: str) -> Iterator[QuerySeries]:
        """The answer to InfluxQL, in pieces as it arrives. ``spanpulse.influx.text`` quotes names."""
        options = urlencode({"db": database, "epoch": "ms", "chunked": "true", "chunk_size": _CHUNK_ROWS})
        body = urlencode({"q": statement}).encode()
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        with self._request("POST", f"/query?{options}", {200}, body, headers) as response:
            for line in filter(bytes.strip, response):
                yield from self._series(line)

    def rows(self, database: str, statement: str) -> list[dict[str, Any]]:
        """The answer to InfluxQL as rows by column and tag. It also runs statements that answer nothing."""
        return [
            {**series.tags, **dict(zip(series.columns, row, strict=True))}
            for series in self.query(database, statement)
            for row in series.values
        ]

    def _series(self, chunk: bytes) -> Iterator[QuerySeries]:
        try:
            answer = json.loads(chunk)
        except ValueError as error:
            raise ServerError(f"{self.url} did not answer as InfluxDB does; check the url.", 200) from error
        for result in (answer, *answer.get("results", ())):
            if "error" in result:
                raise ServerError(f"{self.url}: {result['error']}.", 200, result["error"])
            for series in result.get("series", ()):
                yield QuerySeries(**{name: part for name, part in series.items() if name != "partial"})

    @contextmanager
    def _request(
        self,
        method: str,
        path: str,
        accepted: set[int],
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        try:
            with self._pool.request(
                method,
                self.url + path,
                body=BytesIO(body) if body else None,  # Sent in blocks, each with its own timeout
                headers={**self._headers, "Content-Length": str(len(body)), **(headers or {})},
                timeout=self._timeout,
                retries=False,
                redirect=False,
                preload_content=False,
            ) as response:
                if response.status not in accepted:
                    raise self._refusal(response)
                yield response
                response.drain_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error
            raise ServerError(
                f"No answer from {self.url}: {getattr(cause, 'strerror', None) or cause}."
            ) from error

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> ServerError:
        status = response.status
        detail = response.headers.get("X-Influxdb-Error") or _json_error(response.read(_LONGEST_ERROR))
        cause = detail[:300] or next((known.phrase for known in HTTPStatus if known == status), "")
        advice = _ADVICE.get(status, "" if detail or status >= 500 else "Check that the url is InfluxDB's.")
        return ServerError(f"{self.url} answered {status}: {cause}. {advice}".strip(), status, detail)


@lru_cache(maxsize=16)
def shared_client(connection: Connection) -> InfluxClient:
    """One client for all the structures on a server, so that they share its connections."""
    return InfluxClient(connection)


def _json_error(body: bytes) -> str:
    """InfluxDB 1 and 3 call their message ``error``, and 2 calls it ``message``."""
    try:
        answer = json.loads(body)
        return str(answer.get("error") or answer.get("message") or "")
    except (ValueError, AttributeError):
        return ""
