"""Two years of all that befalls an installation, in a random order, with damage at a random time.

SPANPULSE_YEARS_SEEDS, such as ``0,1,2``, runs other seeds.
"""

import os

import numpy as np
import pytest

from spanpulse.exchange.logbook import Cause, EntryKind, retired
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.service import decisions
from support.installation import logger_sensor

SEEDS = [int(seed) for seed in os.environ.get("SPANPULSE_YEARS_SEEDS", "0").split(",")]
DAYS = 730
DAMAGE = 0.1
"""Five least changes of a tilt, in degrees."""


class Life:
    """Each event is done as the manual says. ``installation`` checks on the way that no verdict changes."""

    def __init__(self, installation, seed):
        self.bridge, self.logger, self.random = installation, installation.logger, np.random.default_rng(seed)
        self.columns = [name for name in self.logger.columns if name.startswith("tilt")]
        self.damaged_s, self.story, self.written = None, [], []

    def live(self):
        events = [
            *(self.add, self.replace, self.move, self.rename, self.rename_unrecorded, self.retire),
            *(self.replace_thermometer, self.works, self.note, self.change_settings, self.spoil_settings),
            *(self.new_card, self.restore, self.service_down) * 2,
            self.bridge.back_up,
            self.damage,
        ]
        self.bridge.live(45).back_up()
        for number in self.random.permutation(len(events)):
            self.story.append(events[number].__name__)
            events[number]()
            self.bridge.live(int(self.random.integers(10, 36)))
            if self.random.random() < 0.4:
                self.answer_the_page()
        self.answer_the_page()
        left_days = DAYS - 5 - round((self.bridge.now_s - self.logger.time_s[0]) / DAY_S)
        self.bridge.live(max(left_days, 45), step_days=20).settle()

    def damage(self):
        """To a sensor that is watched; where nothing is, the report says so and nothing can page."""
        unwatched = {one.channel for one in self.bridge.history.latest_report().not_judged}
        column = self.random.choice([name for name in self.columns if f"log_{name}" not in unwatched])
        self.damaged_s = self.bridge.now_s + self.random.uniform(0, 3) * DAY_S
        self.logger.change(column, self.damaged_s, offset=self.random.choice([-1, 1]) * DAMAGE)

    def answer_the_page(self):
        for change in (one for one in self.bridge.changes if one.closed_s is None):
            if self.random.random() < 0.5:
                self._keep(decisions.close(self.bridge.site, change.id, by="Engineer", cause=Cause.DAMAGE))
            else:
                self._keep(
                    decisions.rebaseline(self.bridge.site, by="Engineer", channels=change.channels[:1])
                )
            self.story.append(self.written[-1].kind.value)
            self.bridge.live(1)

    def add(self):
        self.columns.append("extra")
        self.logger.add("extra", self.bridge.now_s)

    def replace(self):
        column = self._any()
        self.logger.change(column, self.bridge.now_s, gain=1.03, offset=self.random.normal(0, 0.3))
        self._record(EntryKind.REPLACED, column)

    def replace_thermometer(self):
        self.logger.change("air_temperature", self.bridge.now_s, offset=self.random.normal(0, 1))
        self._record(EntryKind.REPLACED, "air_temperature")

    def move(self):
        column = self._any()
        self.logger.add(column, self.bridge.now_s)
        self._record(EntryKind.MOVED, column)

    def rename(self):
        old, new = self.rename_unrecorded()
        self.bridge.live(2)
        self._record(EntryKind.RENAMED, old, new_name=f"log_{new}")

    def rename_unrecorded(self):
        old = self._any()
        self.columns[self.columns.index(old)] = new = f"{old}b"
        self.logger.rename(old, new, self.bridge.now_s)
        return old, new

    def retire(self):
        self.columns.remove(column := self._any())
        self.logger.remove(column, self.bridge.now_s)
        self.bridge.live(2)
        self._record(EntryKind.RETIRED, column)

    def works(self):
        period = Period(self.bridge.now_s + DAY_S, self.bridge.now_s + 5 * DAY_S)
        self.logger.change(self._any(), period.start_s, period.end_s, offset=3 * DAMAGE)
        self._keep(decisions.mark_works(self.bridge.site, period, by="Foreman"))

    def note(self):
        self._keep(decisions.add_note(self.bridge.site, by="Inspector", note="Joints cleaned"))

    def change_settings(self):
        self.bridge.edit(sensors=[logger_sensor(label="Pier 2")], storage={"raw_ring_mb": 10})

    def spoil_settings(self):
        sensors = [sensor.model_dump(exclude_defaults=True) for sensor in self.bridge.site.sensors]
        self.bridge.edit(sensors=[logger_sensor(file="misspelt.csv")])
        self.bridge.live(2, step_days=1)
        assert "were undone" in " ".join(self.bridge.disagreements())
        self.bridge.edit(sensors=sensors)

    def new_card(self):
        self.bridge.observe(int(self.random.integers(3)))
        self.bridge.new_card()
        self.bridge.settle()

    def restore(self):
        files, database = [(True, True), (True, True), (True, False), (False, True)][self.random.integers(4)]
        self.bridge.restore(files=files, database=database)
        self.bridge.settle()

    def service_down(self):
        self.bridge.observe(int(self.random.integers(3, 10)))

    def _any(self):
        return str(self.random.choice(self.columns))

    def _record(self, kind, column, **details):
        self._keep(decisions.record_sensor(self.bridge.site, kind, [f"log_{column}"], by="Fitter", **details))

    def _keep(self, entry):
        self.written.append(entry)


@pytest.mark.parametrize("seed", SEEDS)
def test_years_in_the_field(install, seed):
    bridge = install(DAYS + 150, seed)
    life = Life(bridge, seed)
    try:
        life.live()
    finally:
        print(*life.story)
    history, ledger, heartbeat = bridge.history, bridge.ledger, bridge.history.latest_heartbeat()

    assert len(bridge.pages) == 1, [page["message"] for page in bridge.pages]
    assert len(bridge.changes) <= 1 and all(
        0 <= one.raised_s - life.damaged_s < DAY_S for one in bridge.changes
    )
    assert bridge.missing_rows() == ledger.lost_rows

    assert not bridge.disagreements() and not heartbeat.update_problem and not heartbeat.problems
    assert {entry.id for entry in life.written} <= {entry.id for entry in ledger.orders.logbook}
    assert [one for one in history.incidents() if one.closed_s is None] == []
    assert history.latest_state() == bridge.journal.latest_state()
    assert history.latest_state().state == "normal" and not history.latest_report().not_judged
    watched = {f"log_{name}" for name in life.columns}
    assert set(history.latest_report().detectable) == watched and not watched & retired(ledger.orders.logbook)
