"""The console's templates. They take the reports' style sheet, and all text given to them stays text."""

from typing import Any
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from spanpulse import phrases
from spanpulse.channels import Channel
from spanpulse.influx.schema import SILENT
from spanpulse.settings.site import Site
from spanpulse_cloud.briefing import SUBJECTS, headline_of, local, localised, page_path
from spanpulse_cloud.briefing.pictures import LINES_HEIGHT, SERIES_HEIGHT, WIDTH
from spanpulse_cloud.pages.palette import STATE_COLOURS, STATE_MARKS
from spanpulse_provisioning.addresses import CONSOLE_PATH


def url(site: Site, *parts: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return CONSOLE_PATH + page_path(site, *parts) + (f"?{urlencode(given)}" if given else "")


def amount(value: float | None, channel: Channel, form: str) -> str:
    space = "" if channel.unit in ("", "°") else "\N{NO-BREAK SPACE}"
    return "–" if value is None else f"{value:{form}}{space}{channel.unit}"


_GLOBALS: dict[str, Any] = {
    "root": CONSOLE_PATH,
    "url": url,
    "phrases": phrases,
    "headline_of": headline_of,
    "subjects": SUBJECTS,
    "colours": STATE_COLOURS | {SILENT: "#6b3fa0", "notice": STATE_COLOURS["learning"]},
    "marks": STATE_MARKS | {SILENT: "■", "notice": "●"},
    "sizes": {"width": WIDTH, "series": SERIES_HEIGHT, "lines": LINES_HEIGHT},
}
TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader(__package__), PackageLoader("spanpulse_cloud.pages", ".")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(_GLOBALS)
TEMPLATES.filters.update(local=local, localised=localised, duration=phrases.duration, amount=amount)
