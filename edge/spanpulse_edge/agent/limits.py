"""Fixed limits that can never fire, because nothing measures their channel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from spanpulse.channels import Channel
from spanpulse.exchange.orders import is_of_a_mode
from spanpulse.observation import Fault, Observation
from spanpulse.settings.alarms import FixedLimit
from spanpulse.settings.site import Site
from spanpulse_edge.problems import Problems

_SUBJECT = "fixed limit"
_WINDOWS_WITHOUT_A_MODE = 144
"""A mode is often missing from a window, but not from a day of them."""


class LimitWatch:
    """A logger's columns are known only from its files, and a limit may come by an order: so this goes on."""

    def __init__(self, site: Site, problems: Problems) -> None:
        self._site, self._problems = site, problems
        self._missing_for: dict[str, int] = {}

    def mark(
        self, observation: Observation, channels: Iterable[Channel], limits: Sequence[FixedLimit]
    ) -> Observation:
        """A channel that has a limit and that no sensor gives is dead, which raises an incident."""
        known = {*observation.values, *observation.faults, *(channel.name for channel in channels)}
        missing = (limit.channel for limit in limits if limit.channel not in known)
        self._missing_for = {name: self._missing_for.get(name, 0) + 1 for name in missing}
        dead = [name for name in self._missing_for if not is_of_a_mode(self._site, name)]
        unwatched = [
            name
            for name, count in self._missing_for.items()
            if name in dead or count >= _WINDOWS_WITHOUT_A_MODE
        ]
        if unwatched:
            self._problems.report(_SUBJECT, " ".join(cannot_fire(name, known) for name in unwatched))
        else:
            self._problems.clear(_SUBJECT)
        return replace(observation, faults={**observation.faults, **dict.fromkeys(dead, Fault.DEAD)})


def cannot_fire(name: str, channels: Iterable[str]) -> str:
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, sorted(channels), n=1))
    return f"The fixed limit on {name!r} cannot fire: nothing of that name is measured.{hint}"
