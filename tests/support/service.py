"""A gateway and the service in one process, on estimates instead of samples, so that years take seconds."""

import json
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

from spanpulse.exchange.messages import Heartbeat, JudgedObservation
from spanpulse.exchange.orders import BUNDLE_TARGET, ORDERS_TARGET, Orders
from spanpulse.incidents import IncidentKind, State
from spanpulse.journal import FILE_NAME, Journal
from spanpulse.simulator import CHILLON_MODES, START_S, Bridge
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge
from spanpulse_cloud.publishing import prepare_repository
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.reporting import next_report
from spanpulse_edge.updates import Updates
from spanpulse_models.training import train
from support.gateway import scripted_server, write_site

AWKWARD_NAME = 'Pont "d\'Arc", 1; DROP'
SMALL_BRIDGE = Bridge(modes=CHILLON_MODES[:3])
SPRING_S = START_S + 110 * DAY_S


def quick_site(folder, **sections):
    return write_site(folder, **{"training": {"model": "linear"}} | sections)


def history_of(bridge, start_s, days, step_s=HOUR_S):
    """With the names that a gateway with the sensor ``sim`` gives."""
    table = bridge.history(start_s, days, step_s)
    names = {name: name if name.startswith("f") else f"sim_{name}" for name in table.numbers}
    return replace(
        table,
        numbers={names[name]: column for name, column in table.numbers.items()},
        units={names[name]: unit for name, unit in table.units.items()},
    )


def learning(table):
    return [JudgedObservation(row.time_s, State.LEARNING, row.values) for row in table.observations()]


def commit(site, messages):
    with closing(Journal(site.data_folder / FILE_NAME, writable=True)) as journal:
        journal.commit(messages)


class Loop:
    """The real judge, journal, service and signed updates. ``history`` is all that will be observed."""

    def __init__(self, site, history):
        self.site, self.history, self.now_s = site, history, history.time_s[0]
        self.incidents, self.outcomes, self.states = {}, [], []
        self._memory, self._done = None, []

    @property
    def changes(self):
        return [one for one in self.incidents.values() if one.kind == IncidentKind.STRUCTURE]

    @property
    def bundle(self):
        return self._release().bundle

    def observe(self, days):
        release = self._release()
        past = self.history.during(Period(self.now_s - 33 * DAY_S, self.now_s - 1))
        rows = self.history.during(Period(self.now_s, self.now_s + days * DAY_S - 1))
        judge = Judge(release.bundle, release.alarms, memory=self._memory, past=past)
        self._done = release.apply_orders(judge, self._done)
        assessment = judge.judge(rows)
        verdicts = assessment.verdicts()
        judged = map(JudgedObservation.of, rows.observations(), verdicts)
        reports = [next_report(last, None) for last in verdicts[-1:]]
        beat = Heartbeat(time.time(), orders_serial=release.orders.serial, units=dict(rows.units))
        commit(self.site, [*judged, *assessment.incidents, *reports, beat])
        self.incidents |= {incident.id: incident for incident in assessment.incidents}
        self.states += list(assessment.table.text("state"))
        self._memory, self.now_s = judge.memory(), self.now_s + days * DAY_S

    def serve(self):
        self.outcomes.append(serve_site(self.site))
        assert not self.outcomes[-1].failed, self.outcomes[-1].reason
        return self.outcomes[-1]

    def run(self, days, step_days=6, until_change=False):
        for _ in range(round(days / step_days)):
            self.observe(step_days)
            if until_change and self.changes:
                break
            self.serve()
        return self

    def _release(self):
        updates = Updates(self.site)
        updates.poll()
        assert not updates.problem
        return updates.active()


@contextmanager
def receiver():
    """Yield a local receiver, with its Apprise ``url`` and the ``messages`` it took while ``working``."""

    class Receiver:
        working = True

    inbox = Receiver()
    inbox.messages = []

    def answer(method, path, body):
        if inbox.working:
            inbox.messages.append(json.loads(body))
        return 200 if inbox.working else 503, b""

    with scripted_server(answer) as url:
        inbox.url = url.replace("http://", "json://")
        yield inbox


@cache
def small_bundle():
    return train(history_of(SMALL_BRIDGE, SPRING_S, 8), Period(), model="linear").bundle


def release(site, version, bundle=None, **orders):
    """Sign a release as it is given, past the service's own checks."""
    bundle = (bundle or small_bundle().revised(structure=site.id)).revised(version=version)
    orders = Orders(**{"structure": site.id, "serial": version} | orders)
    repository = prepare_repository(site)
    repository.publish({ORDERS_TARGET: orders.to_bytes(), BUNDLE_TARGET: bundle.to_bytes()})
    return repository


def in_use(site):
    """The version that an agent would run if it started now."""
    bundle = Updates(site).active().bundle
    return bundle and bundle.manifest.version
