"""The part of a site file that travels to its gateway as an order, section by section."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from spanpulse.settings.section import Section
from spanpulse.settings.sensors import is_path
from spanpulse.settings.site import Site
from spanpulse.settings.validation import validated

# How a gateway reaches the server must survive any order. [alarms] is an order of its own, which needs no
# restart. The others concern the server alone, and may hold tokens.
_NOT_SENT = {"format_version", "server", "updates", "alarms", "training", "notifications", "geometry"}
_KEPT_KEYS = {"structure": "id", "storage": "folder"}
"""Another id or folder would part a gateway from its journal, its orders and its credential."""


class OrderedSection(Section):
    """``serial`` is that of the orders that last changed it. At 0 it is only there to be compared with."""

    value: Any
    serial: int = 0


class OrderedSettings(Section):
    """The server's site file lies in ``folder``, and names the ``data_folder``."""

    sections: dict[str, OrderedSection]
    folder: str
    data_folder: str


def travelling_sections(site: Site) -> dict[str, Any]:
    """As JSON values. Keys at their defaults are left out, so an older gateway meets no key it lacks."""
    sections: dict[str, Any] = {}
    for name in (name for name in Site.model_fields if name not in _NOT_SENT):
        dumped = site.model_dump(mode="json", include={name}, exclude_defaults=True)
        sections[name] = dumped.get(name, {} if isinstance(getattr(site, name), Section) else [])
    for name, key in _KEPT_KEYS.items():
        sections[name].pop(key, None)
    return sections


def with_sections(site: Site, sections: Mapping[str, Any]) -> Site:
    """The site with these sections in place of its own. Raises ``InputError`` if they are not valid."""
    if not sections:
        return site
    sent = {name: value for name, value in sections.items() if name not in _NOT_SENT}
    settings = travelling_sections(site) | sent
    settings["structure"] = settings["structure"] | {"id": site.id}
    settings["storage"] = settings["storage"] | {"folder": site.storage.folder}
    checked = validated(Site, settings)
    return site.model_copy(update={name: getattr(checked, name) for name in sent})


def with_paths_from(folder: Path, sections: Mapping[str, Any]) -> dict[str, Any]:
    """These sections with the sensors' paths made absolute."""

    def resolved(key: str, value: Any) -> Any:
        return str(folder / Path(value).expanduser()) if is_path(key, value) else value

    sensors = [
        {key: resolved(key, value) for key, value in one.items()} for one in sections.get("sensors", ())
    ]
    return {**sections, "sensors": sensors} if sensors else dict(sections)


def section_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def differing_keys(here: Any, there: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key at which two JSON values differ, with both values; None stands for one left out.

    Tables in a list are matched by their names.
    """
    if isinstance(here, list) and isinstance(there, list) and all(map(_is_named, [*here, *there])):
        here, there = ({one["name"]: one for one in side} for side in (here, there))
    if isinstance(here, dict) and isinstance(there, dict):
        for name in here | there:
            yield from differing_keys(here.get(name), there.get(name), f"{key}.{name}".lstrip("."))
    elif here != there:
        yield key, here, there


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and "name" in value
