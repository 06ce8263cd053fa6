import socket
import time
from contextlib import closing
from dataclasses import replace
from queue import SimpleQueue

import numpy as np
import pytest

from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.journal import Journal
from spanpulse.record import Record
from spanpulse.simulator import START_S
from spanpulse.times import DAY_S
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore, KeepReason, RawStore
from spanpulse_edge.upload import server_problem
from spanpulse_edge.upload import uploader as module
from spanpulse_edge.upload.raw import RawUploader
from spanpulse_edge.upload.uploader import Uploader
from support.gateway import incident, observations, scripted_server, server_section, write_site

STORED = (204, b"")


@pytest.fixture
def problems():
    return Problems()


@pytest.fixture
def store(tmp_path, problems):
    with closing(JournalStore(tmp_path, problems)) as opened:
        yield opened


def admin(influx):
    return InfluxClient(Connection(influx.url, influx.username, influx.password))


def times_in(influx, database):
    return [row["time"] / 1000 for row in influx.query("SELECT state FROM observation", database)]


@pytest.mark.parametrize(
    "answer",
    [
        None,
        (200, b"<html>Log in to this network</html>"),
        (302, b"", ("Location", "/elsewhere")),
        (400, b"<html>The plain HTTP request was sent to HTTPS port</html>"),
        (429, b""),
        (500, b'{"error": "retention policy not found: autogen"}'),
        (502, b"<html>Bad Gateway</html>"),
        (503, b"[]"),
    ],
    ids=lambda answer: str(answer and answer[0]),
)
def test_a_failing_link_loses_nothing(store, problems, answer):
    answers, paths = [answer, STORED], []

    def script(method, path, body):
        paths.append(path)
        return answers.pop(0)

    store.commit(observations(3))
    with scripted_server(script) as url:
        uploader = Uploader(store, InfluxClient(Connection(url)), "db", problems)
        assert not uploader.drain()
        assert store.use(Journal.backlog) == (3, 0)
        assert url in problems.current()[0]
        assert uploader.drain()
    assert (store.use(Journal.backlog), problems.current()) == ((0, 0), ())
    assert paths == ["/write?db=db"] * 2


def test_a_server_that_never_answers_is_given_up_on(store, problems):
    store.commit(observations(1))
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        client = InfluxClient(Connection(f"http://127.0.0.1:{deaf.getsockname()[1]}"), timeout_s=0.1)
        assert not Uploader(store, client, "db", problems).drain()
    assert "timed out" in problems.current()[0]


def test_a_wrong_password_right_or_database_is_waited_out(store, problems, influx, tmp_path):
    store.commit(observations(3))
    client = InfluxClient(Connection(influx.url, "latecomer", "pässword"))
    uploader = Uploader(store, client, "late", problems)
    site = write_site(
        tmp_path,
        server={"url": influx.url, "database": "late", "username": "latecomer", "password": "pässword"},
    )
    cures = {
        401: "CREATE USER latecomer WITH PASSWORD 'pässword'",
        404: "CREATE DATABASE late",
        403: "GRANT WRITE ON late TO latecomer",
    }
    for status, cure in cures.items():
        assert not uploader.drain()
        assert f"answered {status}" in problems.current()[0]
        assert f"answered {status}" in server_problem(site)
        assert "pässword" not in problems.current()[0]
        admin(influx).rows("", cure)
    assert uploader.drain()
    assert (len(times_in(influx, "late")), server_problem(site)) == (3, "")


def test_a_type_conflict_holds_up_no_other_point(store, problems, influx):
    database, rows = influx.new_database(), observations(40)
    admin(influx).write(database, [f'observation odd="text" {int(START_S) + 1}000000000'])
    rows[17] = replace(rows[17], values={"odd": 1.0})
    store.commit(rows)
    assert Uploader(store, admin(influx), database, problems).drain()
    assert times_in(influx, database) == [row.time_s for row in rows[:17] + rows[18:]]
    assert store.use(Journal.backlog) == (0, 1)
    assert "field type conflict" in problems.current()[0]


def test_points_older_than_retention_are_set_aside(store, problems, influx):
    database, now_s = influx.new_database(), float(int(time.time()))
    influx.query(f"ALTER RETENTION POLICY autogen ON {database} DURATION 8d")
    store.commit([*observations(600), replace(observations(1)[0], time_s=now_s)])
    assert Uploader(store, admin(influx), database, problems).drain()
    assert (times_in(influx, database), store.use(Journal.backlog)) == ([now_s], (0, 600))


@pytest.mark.parametrize("status", [400, 422])
def test_a_server_that_stores_nothing_of_a_bad_batch_still_gets_the_good_points(store, problems, status):
    rows, lines = observations(20), set()
    rows[4] = replace(rows[4], values={"bad": 1.0})

    def script(method, path, body):
        if b"bad=" in body:
            return status, b'{"code": "invalid", "message": "unable to parse"}'
        lines.update(body.splitlines())
        return STORED

    store.commit(rows)
    with scripted_server(script) as url:
        assert Uploader(store, InfluxClient(Connection(url)), "db", problems).drain()
    assert (len(lines), store.use(Journal.backlog)) == (19, (0, 1))


@pytest.mark.parametrize("too_much", [(413, b"<html></html>"), None], ids=["too large", "too slow"])
def test_batches_shrink_until_they_get_through(store, problems, too_much):
    lines = []

    def script(method, path, body):
        return too_much if body.count(b"\n") >= 10 else lines.extend(body.splitlines()) or STORED

    store.commit(observations(100))
    with scripted_server(script) as url:
        uploader = Uploader(store, InfluxClient(Connection(url)), "db", problems)
        assert any(uploader.drain() for _ in range(20))
    assert len(lines) == len(set(lines)) == 100


def test_an_incident_cuts_the_back_off_short_and_goes_first(store, problems, monkeypatch):
    monkeypatch.setattr(module, "GATHER_S", 1000)
    bodies = SimpleQueue()
    answers = iter([(503, b""), STORED])
    store.commit(observations(5))
    with scripted_server(lambda method, path, body: bodies.put(body) or next(answers)) as url:
        uploader = Uploader(store, InfluxClient(Connection(url)), "db", problems)
        uploader.start()
        assert bodies.get(timeout=30).startswith(b"observation")
        store.commit([incident()])
        uploader.wake(urgent=True)
        assert bodies.get(timeout=30).startswith(b"incident")
        assert uploader.finish(timeout_s=30)


@pytest.fixture
def raw(tmp_path, problems):
    """Four files of 0.1 MB."""
    record = Record(np.random.default_rng(0).normal(size=(25_000, 1)), 100)
    kept = RawStore(tmp_path / "raw", write_site(tmp_path).storage, problems)
    for hour, reason in enumerate(
        [KeepReason.STRUCTURE, KeepReason.INSTRUMENT, KeepReason.EVENT, KeepReason.STRUCTURE]
    ):
        kept.keep(record, START_S + 3600 * hour, reason)
    return kept


def send_raw(folder, raw, url, day, cap_mb=0.25):
    """As a freshly started agent would."""
    site, problems = write_site(folder, server={"url": url, "raw_mb_per_day": cap_mb}), Problems()
    with closing(JournalStore(folder, problems)) as store:
        RawUploader(
            raw, store, InfluxClient(Connection(url)), site, problems, lambda: day * DAY_S
        ).send_waiting()
    return site, problems.current()


def test_raw_files_go_by_value_within_a_daily_cap_that_outlasts_a_restart(tmp_path, raw):
    files = {}

    def script(method, path, body):
        files.update({path: body} if method == "PUT" else {})
        return STORED

    with scripted_server(script) as url:
        for day, count in ((1, 2), (1, 2), (2, 4), (3, 4)):
            site, _ = send_raw(tmp_path, raw, url, day)
            assert len(files) == count
    names = ["structure-20240101T030000Z", "structure-20240101T000000Z", "event-20240101T020000Z"]
    assert list(files)[:3] == [f"/raw/{site.id}/{name}.npz" for name in names]
    assert sorted(files.values()) == sorted(path.read_bytes() for path in tmp_path.glob("raw/uploaded/*"))


def test_raw_files_stay_when_they_cannot_be_sent(tmp_path, raw, influx):
    assert send_raw(tmp_path, raw, server_section(influx)["url"], day=1)[1] == ()
    with scripted_server(lambda method, path, body: (507, b"") if method == "PUT" else STORED) as url:
        assert "answered 507" in send_raw(tmp_path, raw, url, day=2)[1][0]
        assert "raw_mb_per_day" in send_raw(tmp_path, raw, url, day=3, cap_mb=0.01)[1][0]
    assert len(raw.waiting()) == 4
