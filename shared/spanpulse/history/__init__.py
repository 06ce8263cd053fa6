"""A structure's history: in InfluxDB or, with no server, in the gateway's journal."""

from spanpulse.history.interface import History, LatestState
from spanpulse.history.journal import JournalHistory
from spanpulse.influx.connection import Connection
from spanpulse.journal.database import FILE_NAME
from spanpulse.settings.site import Site

__all__ = ["History", "LatestState", "journal_history", "open_history"]


def open_history(site: Site) -> History:
    """From the server that the environment or else the site names; with neither, from the journal."""
    connection = Connection.of_reader(site)
    if connection is None:
        return journal_history(site)
    from spanpulse.history.influx import InfluxHistory
    from spanpulse.influx.client import shared_client

    return InfluxHistory(shared_client(connection), site.database, site)


def journal_history(site: Site) -> JournalHistory:
    return JournalHistory(site.data_folder / FILE_NAME, site)
