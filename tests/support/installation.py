"""A gateway and its server as in the field: the real agent, nginx, InfluxDB and service, on a logger's table.

Rows are hours apart and the model is linear, so that years take seconds.
"""

import shutil
import tomllib
from contextlib import contextmanager

import numpy as np
import tomli_w
from scipy.signal import lfilter

from spanpulse.columns import BUNDLE_VERSION, SCORE, STATE
from spanpulse.exchange.orders import service_folder
from spanpulse.history import journal_history, open_history
from spanpulse.incidents import IncidentKind
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.settings.site import load_site
from spanpulse.times import DAY_S, HOUR_S, iso
from spanpulse_cloud.fleet import differences
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent
from support.gateway import write_site
from support.server import provisioned_server
from support.service import SMALL_BRIDGE, SPRING_S, receiver

STEP_S = 6 * HOUR_S
FIRST_AFTER_DAYS = 15
NOISE = 0.001
"""Of a tiltmeter, in degrees. The seasons move it a hundred times as far."""


class Logger:
    """Tiltmeters that share the weather and a wander. ``columns`` is all that it will ever write."""

    def __init__(self, path, seed, days, tiltmeters=4):
        self.path, self.random = path, np.random.default_rng(seed)
        weather = SMALL_BRIDGE.history(SPRING_S, days, STEP_S)
        self.time_s, self._temperature = weather.time_s, weather.column("temperature")
        self._shared = self._wander(2 * NOISE)
        self.columns = {"air_temperature": self._temperature.copy()}
        for number in range(tiltmeters):
            self.add(f"tilt{number}", -np.inf)

    def add(self, name, since_s):
        sensitivity = self.random.choice([-1, 1]) * self.random.uniform(0.002, 0.004)
        own = self._wander(NOISE / 2) + self.random.normal(0, NOISE, len(self.time_s))
        values = self.random.normal(0, 0.5) + sensitivity * self._temperature + self._shared + own
        self.columns[name] = np.where(self.time_s >= since_s, values, self.columns.get(name, np.nan))

    def change(self, name, since_s, until_s=np.inf, *, gain=1.0, offset=0.0):
        rows = (self.time_s >= since_s) & (self.time_s < until_s)
        self.columns[name][rows] = gain * self.columns[name][rows] + offset

    def rename(self, old, new, since_s):
        self.columns[new] = np.where(self.time_s >= since_s, self.columns[old], np.nan)
        self.remove(old, since_s)

    def remove(self, name, since_s):
        self.columns[name][self.time_s >= since_s] = np.nan

    def write(self, until_s):
        """The whole table so far, as the logger's folder keeps it."""
        rows = self.time_s < until_s
        columns = {name: one[rows] for name, one in self.columns.items() if np.isfinite(one[rows]).any()}
        header = ["time", *(f"{name} [{'°C' if 'temperature' in name else 'deg'}]" for name in columns)]
        lines = [
            ",".join([iso(time_s), *("" if np.isnan(value) else f"{value:.6f}" for value in values)])
            for time_s, *values in zip(self.time_s[rows], *columns.values(), strict=True)
        ]
        self.path.write_text("\n".join([",".join(header), *lines]), encoding="utf-8")

    def _wander(self, size, keep=0.9):
        return lfilter([size * np.sqrt(1 - keep**2)], [1, -keep], self.random.normal(size=len(self.time_s)))


class Installation:
    """The sensor is named ``log``, so the logger's column ``tilt0`` is the channel ``log_tilt0``."""

    def __init__(self, server, site_file, inbox, seed, days):
        self._server, self._site_file, self._inbox = server, site_file, inbox
        self.logger = Logger(site_file.with_name("table.csv"), seed, days)
        self.now_s, self.verdicts = SPRING_S, {}
        self.gateway_file = server.gateway_site(self.site.id)
        self._backup = None

    @property
    def site(self):
        return load_site(self._site_file)

    @property
    def history(self):
        return open_history(self.site)

    @property
    def journal(self):
        return journal_history(load_site(self.gateway_file))

    @property
    def ledger(self):
        return read_ledger(self.site)

    @property
    def changes(self):
        return [one for one in self.history.incidents() if one.kind == IncidentKind.STRUCTURE]

    @property
    def pages(self):
        title = f"{self.site.structure.name}: the structure has changed"
        return [message for message in self._inbox.messages if message["title"] == title]

    def edit(self, path=None, **sections):
        """Replace sections of the server's site file, or of the one at ``path``."""
        path = path or self._site_file
        path.write_text(tomli_w.dumps(tomllib.loads(path.read_text()) | sections))

    def observe(self, days=0):
        """The logger writes on, and the agent runs until it has judged all that there is."""
        self.now_s += days * DAY_S
        self.logger.write(self.now_s)
        Agent(load_site(self.gateway_file)).run(windows=10**6)
        self._check_verdicts()

    def serve(self):
        outcome = serve_site(self.site)
        assert not outcome.failed, outcome.reason
        return outcome

    def live(self, days, step_days=FIRST_AFTER_DAYS):
        for start in range(0, days, step_days):
            self.observe(min(step_days, days - start))
            self.serve()
        return self

    def disagreements(self):
        history = self.history
        return differences(self.site, self.ledger, history.latest_heartbeat(), history.latest_state())

    def settle(self):
        """Let the two sides talk, as they do within minutes, while a row or two goes by."""
        for _ in range(6):
            self.observe(STEP_S / DAY_S)
            self.serve()
            if not self.disagreements() and not self.history.latest_heartbeat().journal.withheld_until_s:
                return
        assert all("Not judged" in one or "has lost bundle" in one for one in self.disagreements())

    def copy_card(self):
        return shutil.copytree(load_site(self.gateway_file).data_folder, self._site_file.with_name("image"))

    def new_card(self, image=None):
        shutil.rmtree(folder := load_site(self.gateway_file).data_folder)
        if image:
            shutil.copytree(image, folder)

    def back_up(self):
        copy = self._site_file.with_name("backup")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(service_folder(self.site), copy)
        self._copy_database(self.site.id, f"{self.site.id}_backup")
        self._backup = copy

    def restore(self, *, files=True, database=True):
        """By hand, so that nothing tells the service."""
        if files:
            shutil.rmtree(service_folder(self.site))
            shutil.copytree(self._backup, service_folder(self.site))
        if database:
            self._copy_database(f"{self.site.id}_backup", self.site.id)

    def missing_rows(self):
        written = np.count_nonzero(self.logger.time_s < self.now_s)
        return written - self.history.count()

    def query(self, statement, database=None):
        admin = "spanpulse.admin"
        client = InfluxClient(Connection(self._server.influx_url, admin, self._server.password(admin)))
        return client.rows(database or self.site.id, statement)

    def _copy_database(self, source, target):
        if not any(row["name"] == target for row in self.query("SHOW DATABASES")):
            self.query(f"CREATE DATABASE {target} WITH SHARD DURATION 520w")
        self.query("DROP SERIES FROM /.*/", target)
        self.query(f"SELECT * INTO {target}..:MEASUREMENT FROM /.*/ GROUP BY *", source)

    def _check_verdicts(self):
        """No verdict that the server has ever stored may come back as another."""
        table = self.history.table(columns=[SCORE, BUNDLE_VERSION])
        numbers = np.nan_to_num(table.matrix([SCORE, BUNDLE_VERSION]), nan=-1).tolist()
        for time_s, state, more in zip(table.time_s.tolist(), table.text(STATE), numbers, strict=True):
            assert self.verdicts.setdefault(time_s, (state, *more)) == (state, *more), iso(time_s)


def logger_sensor(**changes):
    return {"name": "log", "driver": "replay", "file": "table.csv", "contents": "table"} | changes


@contextmanager
def installations(folder, count):
    """Yield a server, and a function that hands out one of its structures."""
    with receiver() as inbox:
        sections = {
            "analysis": {"window": "6h", "every": "6h"},
            "training": {"model": "linear", "first_after": f"{FIRST_AFTER_DAYS}d", "every": "60d"},
            "notifications": {"urls": [inbox.url]},
        }
        sites = [
            write_site(folder / str(n), logger_sensor(), structure={"name": f"Bridge {n}"}, **sections)
            for n in range(count)
        ]
        with provisioned_server(folder / "server", *(site.path for site in sites)) as server:
            yield server, lambda days, seed=0: Installation(server, sites.pop(0).path, inbox, seed, days)
