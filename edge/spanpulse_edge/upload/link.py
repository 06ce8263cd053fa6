"""Everything that goes to the server, behind one object."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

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
    """``in_a_hurry`` says whether the agent has been told to stop."""

    def __init__(
        self,
        site: Site,
        connection: Connection,
        store: JournalStore,
        raw: RawStore,
        problems: Problems,
        continuity: Continuity,
        in_a_hurry: Callable[[], bool],
    ) -> None:
        client = InfluxClient(connection, _TIMEOUT_S)
        self._messages = Uploader(store, client, site.database, problems, continuity)
        self._files = RawUploader(raw, store, client, site, problems)
        self._store, self._in_a_hurry = store, in_a_hurry
        self._destination = [connection.url, site.database]

    def start(self, *, resend: bool) -> None:
        """What the server refused is offered again; to a new server or database, everything is."""
        everything = resend or self._store.recall("destination", self._destination) != self._destination
        with suppress(JournalUnavailableError):
            self._store.use(lambda journal: journal.requeue(everything=everything))
            self._store.commit([], destination=self._destination)
        self._messages.start()

    def notice(self, committed: Sequence[Message]) -> None:
        self._messages.wake(urgent=Urgency.AT_ONCE in map(urgency, committed))

    def send_files(self) -> None:
        """Only while results get through, since those matter more."""
        if self._messages.succeeded:
            self._files.send_waiting(self._in_a_hurry)

    def close(self) -> None:
        """Send what is left; in a hurry, only what a few seconds allow."""
        while not self._messages.finish(_LAST_TRY_S) and not self._in_a_hurry():
            log.info("Still uploading.")
        self._messages.abandon()
        if not self._in_a_hurry():
            self.send_files()
