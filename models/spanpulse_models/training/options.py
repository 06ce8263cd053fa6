"""The choices that a user has about training."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import Period, PeriodLike
from spanpulse_models.options import ModelOptions
from spanpulse_models.training.catalogue import AUTO


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(ModelOptions):
    """Left out, ``targets`` and ``drivers`` follow from the channels' roles.

    The periods in ``exclude`` and ``alarms.exclude`` are not learnt from. ``reference`` is the approved
    period from which ageing is summed. ``structure`` and ``version`` label the bundle.
    """

    targets: Sequence[str] | None = None
    drivers: Sequence[str] | None = None
    model: str = AUTO
    alarms: AlarmSettings = field(default_factory=AlarmSettings)
    exclude: Sequence[PeriodLike] = ()
    reference: Period | None = None
    structure: str = ""
    version: int = 1

    @property
    def model_name(self) -> str:
        return str(self.model).strip().lower()

    @property
    def excluded(self) -> list[Period]:
        """A single period need not be in a list."""
        periods = [self.exclude] if isinstance(self.exclude, str | Period) else self.exclude or ()
        return [*map(Period.of, periods), *self.alarms.excluded]
