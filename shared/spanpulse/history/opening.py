"""Finding where a site's history is kept."""

from spanpulse.history.interface import History
from spanpulse.history.journal import JournalHistory
from spanpulse.influx import Connection
from spanpulse.journal import FILE_NAME
from spanpulse.settings.site import Site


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
