"""Mistakes in a site file that show only beside the sensors' channels, or beside the journal."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from spanpulse.channels import Channel
from spanpulse.columns import DAMPING, SHAPE, is_mode_name
from spanpulse.errors import InputError
from spanpulse.exchange.orders import is_of_a_mode
from spanpulse.journal import Journal
from spanpulse.observation import Fault, Observation
from spanpulse.phrases import unmeasured_limit
from spanpulse.settings.alarms import FixedLimit
from spanpulse.settings.site import Site
from spanpulse_edge.problems import Problems
from spanpulse_edge.sensors.sensor import Sensor
from spanpulse_edge.storage import JournalStore

_SUBJECT = "fixed limit"
_WINDOWS_WITHOUT_A_MODE = 144
"""A mode is often missing from a window, but not from a day of them."""


def claim_journal(site: Site, store: JournalStore) -> None:
    """One structure's history must never run on into another's, nor a simulated one into a real one."""
    simulated = all(sensor.driver == "simulator" for sensor in site.sensors)
    owner, was_simulated = store.recall("owner", [site.id, simulated])
    if store.use(Journal.times) is not None:
        fresh = "set another 'folder' in [storage], or move that folder away"
        if owner != site.id:
            raise InputError(
                f"{site.data_folder} holds the history of {owner}. If that is this structure under a new "
                f'name, set id = "{owner}" in [structure]. If not, {fresh}.'
            )
        if was_simulated != simulated:
            kind = "a simulated" if was_simulated else "a real"
            raise InputError(
                f"{site.data_folder} holds {kind} history, and simulated and real data must not be mixed. "
                f"To start a new history, {fresh}."
            )
    store.commit([], owner=[site.id, simulated])


def check_channel_names(site: Site, sensors: Sequence[Sensor]) -> None:
    """A fixed limit on a misspelt channel would never raise anything."""
    fast = [channel.name for sensor in sensors for channel in sensor.fast]
    slow = [channel.name for sensor in sensors for channel in sensor.slow]
    modes = [mode.name for mode in site.modes]
    # A logger's slow channels are known only from its files
    unknown_yet = tuple(sensor.channel_name("") for sensor in sensors if not sensor.declares_channels)
    for name in (limit.channel for limit in site.alarms.limits):
        owner = name.partition(SHAPE)[0].removesuffix(DAMPING)
        of_a_mode = (fast or unknown_yet) and (owner in modes if modes else is_mode_name(owner))
        if not (name in slow or name.startswith(unknown_yet) or of_a_mode):
            known = [*slow, *(modes or ["f1", "f2", "…"] if fast else [])]
            cause = unmeasured_limit(name, known)
            raise InputError(f"{site.path}: {cause} In [[alarms.limits]], use one of: {', '.join(known)}.")
    for mode in site.modes:
        if mode.name in slow:
            raise InputError(
                f"{site.path}: [[modes]] uses the name {mode.name!r}, which a sensor's channel has."
            )
        for name in (name for name in mode.shape if name not in fast and not name.startswith(unknown_yet)):
            cause = f"the shape of {mode.name!r} names {name!r}, and the channels are {', '.join(fast)}"
            raise InputError(f"{site.path}: {cause}.")


class LimitChannelCheck:
    """A logger's columns are known only from its files, and a limit may come by an order: so this goes on."""

    def __init__(self, site: Site, problems: Problems) -> None:
        self._site, self._problems = site, problems
        self._missing_for: dict[str, int] = {}

    def mark(
        self,
        observation: Observation,
        channels: Iterable[Channel],
        ever_measured: Collection[str],
        limits: Sequence[FixedLimit],
    ) -> Observation:
        """A channel that has a limit and is not among the window's gets a fault, which raises an incident."""
        present = {*observation.values, *observation.faults, *(channel.name for channel in channels)}
        missing = (limit.channel for limit in limits if limit.channel not in present)
        self._missing_for = {name: self._missing_for.get(name, 0) + 1 for name in missing}
        faults, sentences = {}, []
        for name, windows in self._missing_for.items():
            if is_of_a_mode(self._site, name):
                sentences += [unmeasured_limit(name, present)] * (windows >= _WINDOWS_WITHOUT_A_MODE)
            elif name in ever_measured:
                faults[name] = Fault.DEAD
            else:
                faults[name] = Fault.UNMEASURED
                sentences.append(unmeasured_limit(name, {*present, *ever_measured}))
        if sentences:
            self._problems.report(_SUBJECT, " ".join(sentences))
        else:
            self._problems.clear(_SUBJECT)
        return replace(observation, faults={**observation.faults, **faults})
