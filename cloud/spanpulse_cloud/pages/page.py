"""The page that every report is built on. All text given to it stays text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from spanpulse.files import write_whole
from spanpulse_cloud.pages.figures import TEMPLATE
from spanpulse_cloud.pages.imprint import Imprint
from spanpulse_cloud.pages.palette import STATE_COLOURS, STATE_MARKS


class Page:
    """Blocks are shown in the order in which they are added."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []

    def verdict(self, state: str, headline: str, detail: str = "") -> None:
        """A banner in the colour, and with the mark, of a state."""
        colour, mark = STATE_COLOURS[state], STATE_MARKS[state]
        self._add("verdict", colour=colour, mark=mark, headline=headline, detail=detail)

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def facts(self, facts: Mapping[str, object]) -> None:
        """A few labelled values, side by side."""
        self._add("facts", facts=facts)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]], *, folded: str = "") -> None:
        """With ``folded``, the table is closed under that label until the reader opens or prints it."""
        self._add("table", headers=headers, rows=list(rows), folded=folded)

    def figure(self, figure: Figure, caption: str = "", *, half: bool = False) -> None:
        """Figures of ``half`` width stand in pairs on a wide screen."""
        self._add(
            "figure", json=figure.update_layout(template=TEMPLATE).to_json(), caption=caption, half=half
        )

    def picture(self, svg: Markup, caption: str = "", *, half: bool = False) -> None:
        """A drawing of the structure, from ``pages.structure``."""
        self._add("picture", svg=svg, caption=caption, half=half)

    def write(self, path: Path, imprint: Imprint | None = None) -> None:
        """The imprint's title takes the place of the page's own, which moves to the line below."""
        imprint = imprint or Imprint()
        title, *below = filter(None, [imprint.title, self._title, self._subtitle])
        templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
        plotly = get_plotlyjs() if any(block["kind"] == "figure" for block in self._blocks) else ""
        text = templates.get_template("page.html").render(
            title=title, subtitle=". ".join(below), imprint=imprint, blocks=self._blocks, plotly=plotly
        )
        write_whole(path, text)

    def _add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})
