"""Everything that goes to the server, behind one object; and the installer's check that it can."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from spanpulse.errors import SpanpulseError
from spanpulse.exchange.messages import Message
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.journal import JournalUnavailableError, Urgency, urgency
from spanpulse.settings.site import Site
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore, RawStore
from spanpulse_edge.upload.continuity import Continuity
from spanpulse_edge.upload.raw import RawUploader
from spanpulse_edge.upload.uploader import Uploader

log = logging.getLogger(__name__)

_TIMEOUT_S, _LAST_TRY_S = 20.0, 5.0


class Link:
    """``is_stopping`` says whether the agent has been told to stop."""

    def __init__(
        self,
        site: Site,
        connection: Connection,
        store: JournalStore,
        raw: RawStore,
        problems: Problems,
        continuity: Continuity,
        is_stopping: Callable[[], bool],
    ) -> None:
        client = InfluxClient(connection, _TIMEOUT_S)
        self._messages = Uploader(store, client, site.database, problems, continuity)
        self._files = RawUploader(raw, store, client, site, problems)
        self._store, self._is_stopping = store, is_stopping
        self._destination = [connection.url, site.database]

    def start(self, *, resend: bool) -> None:
        """What the server refused is offered again; to a new server or database, everything is."""
        everything = resend or self._store.recall("destination", self._destination) != self._destination
        with suppress(JournalUnavailableError):
            self._store.use(lambda journal: journal.requeue(everything=everything))
            self._store.commit([], destination=self._destination)
        self._messages.start()

    def on_commit(self, committed: Sequence[Message]) -> None:
        self._messages.wake(urgent=Urgency.AT_ONCE in map(urgency, committed))

    def send_files(self) -> None:
        """Only while results get through, since those matter more."""
        if self._messages.succeeded:
            self._files.send_waiting(self._is_stopping)

    def close(self) -> None:
        """Send what is left; when stopping, only what a few seconds allow."""
        while not self._messages.finish(_LAST_TRY_S) and not self._is_stopping():
            log.info("Still uploading.")
        self._messages.abandon()
        if not self._is_stopping():
            self.send_files()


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
