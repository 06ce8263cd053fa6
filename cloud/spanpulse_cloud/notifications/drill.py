"""A drill: a message that is sent, repeated, escalated and acknowledged as an incident's would be."""

from pathlib import Path

from spanpulse.exchange.logbook import Entry
from spanpulse.exchange.orders import Document, service_folder
from spanpulse.files import write_whole
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S

LASTS_S = DAY_S


class Drill(Document):
    """A structure's latest drill. Both entries are in its logbook too."""

    started: Entry
    answer: Entry | None = None

    @property
    def id(self) -> str:
        return f"drill {self.started.time_s:.3f}"

    def save(self, site: Site) -> None:
        write_whole(_path(site), self.to_bytes())


def read_drill(site: Site) -> Drill | None:
    return Drill.parse(_path(site).read_bytes(), _path(site)) if _path(site).exists() else None


def _path(site: Site) -> Path:
    return service_folder(site) / "drill.json"
