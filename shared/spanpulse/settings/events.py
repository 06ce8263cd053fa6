"""``[events]``: the trigger for impacts and earthquakes."""

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from spanpulse.settings.section import Duration, Section

_LONGEST_S = 300.0


class EventSettings(Section):
    """An event is shaking of ``peak_m_s2`` or more, whose ``short`` rms is ``ratio`` times the ``long`` rms.

    Every event is recorded. After ``per_day`` in a day, the weaker ones share a notification.
    """

    enabled: bool = True
    peak_m_s2: PositiveFloat = 0.5
    ratio: float = Field(default=4.0, gt=1)
    short: Duration = 0.5
    long: Duration = 30.0
    before: Duration = 10.0
    after: Duration = 10.0
    per_day: PositiveInt = 5

    @model_validator(mode="after")
    def _check(self) -> "EventSettings":
        if self.long <= self.short:
            raise ValueError("'long' must be longer than 'short'")
        if max(self.long, self.before, self.after) > _LONGEST_S:
            raise ValueError("'long', 'before' and 'after' can be at most 5min")
        return self
