"""What goes to a worker, and what comes back.

The service wraps a ``TrainingJob`` in a ``DueTraining``, gets a ``JobResult``, notes it in the ledger as
``LastTraining`` and perhaps a ``PublishedBundle``, and gives the user a ``TrainingReport``.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spanpulse.bundle import Bundle
from spanpulse.exchange.orders import Rebaseline
from spanpulse.incidents import Incident
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.training import TrainingSettings
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period

if TYPE_CHECKING:
    from spanpulse_models.training import Score


@dataclass(frozen=True)
class TrainingJob:
    """All that a worker needs. With no ``current`` bundle, the structure is learned afresh.

    - ``recalibrations`` pairs each rebaseline of some channels with the bundle from before it.
    - ``rebaselined`` names the channels whose rebaseline ``current`` has not learned, and ``new_targets``
      those of which it knows nothing that still holds.
    - ``closed_onsets_s`` are the onsets of changes that a person closed without accepting them.
    - Rows up to ``tried_until_s`` have been tried already.
    - If ``settings_changed``, a candidate need not predict better.
    - If ``version_lost``, the gateway takes no bundle but one with a new number.
    """

    history: Table
    targets: tuple[str, ...]
    drivers: tuple[str, ...]
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    alarms: AlarmSettings = field(default_factory=AlarmSettings)
    incidents: tuple[Incident, ...] = ()
    current: Bundle | None = None
    reference: Period | None = None
    recalibrations: tuple[tuple[Rebaseline, Bundle], ...] = ()
    rebaselined: tuple[str, ...] = ()
    new_targets: tuple[str, ...] = ()
    closed_onsets_s: tuple[float, ...] = ()
    tried_until_s: float = -math.inf
    settings_changed: bool = False
    version_lost: bool = False
    proxies_due: bool = False

    @property
    def unwatched(self) -> tuple[str, ...]:
        """The channels that nothing judges until a new bundle comes."""
        return *self.rebaselined, *self.new_targets


@dataclass(frozen=True)
class JobResult:
    """The ``bundle`` to publish, if any. If ``waiting``, more history will settle the matter soon."""

    reason: str
    bundle: Bundle | None = None
    reference: Period | None = None
    scores: tuple[Score, ...] = ()
    waiting: bool = False
    failed: bool = False


def waiting_for(observed_s: float, settings: TrainingSettings) -> str:
    needed, days = settings.first_after / DAY_S, observed_s / DAY_S
    return f"Training needs {needed:g} days of data from the healthy structure, and has {days:.1f} so far."
