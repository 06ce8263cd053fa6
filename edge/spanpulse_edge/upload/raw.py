"""Sending kept raw files through the front, within a daily cap."""

import logging
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import MB, JournalStore, RawStore

log = logging.getLogger(__name__)

_SUBJECT = "upload of raw files"
_TAKES_NO_FILES = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)


class RawUploader:
    """The link may be metered, so each attempt counts towards the day's cap, across restarts too."""

    def __init__(
        self,
        raw: RawStore,
        store: JournalStore,
        client: InfluxClient,
        site: Site,
        problems: Problems,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._raw, self._store, self._client, self._problems, self._now = raw, store, client, problems, now
        self._place = f"/raw/{site.id}"
        self._cap = (site.server.raw_mb_per_day if site.server else 0) * MB
        self._too_large: set[Path] = set()
        self._declined_on_day: int | None = None
        self._busy = threading.Lock()

    def send_waiting(self, stopped: Callable[[], bool] = bool) -> None:
        with self._busy:
            waiting = [path for path in self._raw.waiting() if path not in self._too_large]
            if not (waiting and self._cap) or self._declined_on_day == self._today():
                return
            try:
                self._client.ping()
                for path in waiting:
                    if stopped() or not self._send(path):
                        break
            except ServerError as error:
                if error.status in _TAKES_NO_FILES:
                    self._declined_on_day = self._today()
                    log.info("%s takes no raw files, so they stay on the gateway.", self._client.url)
                else:
                    self._problems.report(
                        _SUBJECT, f"Raw files cannot be uploaded, and stay on the gateway. {error}"
                    )

    def _send(self, path: Path) -> bool:
        """False when the cap allows no more today."""
        try:
            content = path.read_bytes()
        except OSError:  # It has just given way to the journal
            return True
        if len(content) > self._cap:
            return self._skip_too_large(path, "'raw_mb_per_day' in [server]")
        day, spent = self._store.recall("raw_upload", [None, 0])
        spent = len(content) + (spent if day == self._today() else 0)
        if spent > self._cap:
            return False
        self._store.commit([], raw_upload=[self._today(), spent])
        try:
            self._client.put(f"{self._place}/{path.name}", content)
        except ServerError as error:
            if error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise
            return self._skip_too_large(path, "the server")
        self._raw.mark_uploaded(path)
        if not self._too_large:
            self._problems.clear(_SUBJECT)
        return True

    def _skip_too_large(self, path: Path, limit: str) -> bool:
        self._too_large.add(path)
        self._problems.report(
            _SUBJECT, f"{path.name} is larger than {limit} allows, and stays on the gateway."
        )
        return True

    def _today(self) -> int:
        return int(self._now() // DAY_S)
