"""The uploaders' own decisions, against a client that records what it is given."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from spanpulse.influx import Connection
from spanpulse.influx.client import ServerError
from spanpulse.journal import Journal
from spanpulse.times import DAY_S
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore, RawStore
from spanpulse_edge.upload import Continuity, link, uploader
from spanpulse_edge.upload.raw import RawUploader
from spanpulse_edge.upload.uploader import Uploader
from support.gateway import RecordingClient, incident, observations, write_site

ROWS = observations(3)


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    """Three rows wait for upload, and three raw files of 100, 300 and 100 bytes."""
    (kept := tmp_path / "raw/kept").mkdir(parents=True)
    for name, size in (("structure-1", 100), ("event-1", 300), ("instrument-1", 100)):
        (kept / f"{name}.npz").write_bytes(bytes(size))
    problems, client = Problems(), RecordingClient()

    def connect(connection, timeout_s):
        assert 0 < timeout_s < 60
        client.url = connection.url
        return client

    monkeypatch.setattr(link, "InfluxClient", connect)
    with closing(JournalStore(tmp_path, problems)) as store:
        store.commit(ROWS)
        raw = RawStore(tmp_path / "raw", write_site(tmp_path).storage, problems)
        yield SimpleNamespace(folder=tmp_path, store=store, raw=raw, problems=problems, client=client, day=1)


def site_of(gateway, **server):
    return write_site(gateway.folder, server={"url": "http://127.0.0.1", "database": "db"} | server)


def run_link(gateway, *, resend=False, stopping=False, **server):
    """Start and stop, and return how many lines the server got."""
    site, store, before = site_of(gateway, **server), gateway.store, len(gateway.client.lines)
    card, connection = Continuity(store, has_server=True), Connection(site.server.url)
    with closing(
        link.Link(site, connection, store, gateway.raw, gateway.problems, card, lambda: stopping)
    ) as up:
        up.start(resend=resend)
    return len(gateway.client.lines) - before


def test_everything_is_sent_again_only_on_request_or_to_a_new_destination(gateway):
    assert [run_link(gateway), run_link(gateway), run_link(gateway, resend=True)] == [3, 0, 3]
    assert [run_link(gateway, database="new") for _ in range(2)] == [3, 0]
    assert run_link(gateway, database="new", url="http://127.0.0.1:1") == 3
    assert (gateway.client.url, gateway.client.databases) == ("http://127.0.0.1:1", {"db", "new"})


def test_a_journal_that_has_no_destination_yet_sends_only_what_waits_or_was_refused(gateway):
    gateway.store.mark_sent([1], refused=[2])
    assert run_link(gateway) == 2 and not gateway.client.has(ROWS[0])


def test_a_new_journal_sends_nothing_from_before_it_was_made(gateway):
    gateway.store.commit([], lineage={"id": "new", "withheld_until_s": ROWS[1].time_s})
    assert run_link(gateway) == 1


def test_raw_files_follow_the_results_and_hold_up_no_stop(gateway):
    gateway.client.on_write = lambda lines: ServerError("down", 503)
    run_link(gateway)
    gateway.client.on_write = lambda lines: None
    assert run_link(gateway, stopping=True) == 3 and gateway.client.files == []
    run_link(gateway)
    assert len(gateway.client.files) == 3


def test_only_incidents_and_events_cut_the_wait_short(gateway):
    woken = []
    up = link.Link(site_of(gateway), Connection(""), gateway.store, gateway.raw, gateway.problems, None, bool)
    up._messages.wake = lambda urgent: woken.append(urgent)
    up.on_commit(ROWS)
    up.on_commit([*ROWS, incident()])
    assert woken == [False, True]


def results(gateway):
    return Uploader(gateway.store, gateway.client, "db", gateway.problems)


def test_the_wait_doubles_after_each_failure_up_to_five_minutes(gateway, monkeypatch):
    monkeypatch.setattr(uploader.random, "uniform", lambda low, high: low + high)
    sender, waits = results(gateway), []
    gateway.client.on_write = lambda lines: ServerError("down", 503) if len(waits) < 10 else None

    def wait(wait_s):
        waits.append(wait_s / 1.5)
        assert sender._waiting.is_set() == (len(waits) <= 10)
        sender._finishing = sender.succeeded
        sender.wake()

    sender._urgent.wait = wait
    sender.wake()
    sender._run()
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 1]


@pytest.mark.parametrize(("status", "next_size"), [(None, 8), (408, 8), (504, 8), (503, 16)])
def test_a_batch_is_halved_only_if_the_link_may_be_too_slow_and_then_grows(gateway, status, next_size):
    gateway.store.commit(observations(40, first=3))
    sender, sizes = results(gateway), []
    sender._batch = 16
    gateway.client.on_write = lambda lines: (
        sizes.append(len(lines)) or (None if sizes[1:] else ServerError("", status))
    )
    assert not sender.drain() and sender.drain()
    assert sizes[:3] == [16, next_size, next_size * 5 // 4 + 1]


def test_a_link_that_times_out_again_and_again_still_gets_single_messages(gateway):
    sender = results(gateway)
    gateway.client.on_write = lambda lines: ServerError("timed out") if lines[1:] else None
    assert [sender.drain() for _ in range(9)].index(True) == 8 and len(gateway.client.lines) == 3


@pytest.mark.parametrize(("dropped", "writes"), [(3, 1), (30, 5), (1, 5)])
def test_a_batch_that_is_rejected_whole_is_not_searched(gateway, dropped, writes):
    tries = []
    refusal = ServerError("refused", 400, f"partial write: dropped={dropped}")
    gateway.client.on_write = lambda lines: tries.append(lines) or refusal
    assert results(gateway).drain()
    assert (len(tries), gateway.store.use(Journal.backlog)) == (writes, (0, 3))


def test_an_abandoned_upload_sends_no_more(gateway):
    (sender := results(gateway)).abandon()
    sender.drain()
    assert gateway.store.use(Journal.backlog) == (3, 0)


def files(gateway, cap_bytes=10_000):
    site = site_of(gateway, raw_mb_per_day=(cap_bytes + 0.5 * bool(cap_bytes)) / 1e6)
    parts = gateway.raw, gateway.store, gateway.client, site, gateway.problems
    return RawUploader(*parts, lambda: (gateway.day + 0.5) * DAY_S)


@pytest.mark.parametrize(("cap_bytes", "sent"), [(0, ""), (299, "si"), (300, "s"), (400, "se"), (500, "sei")])
def test_which_raw_files_fit_the_days_cap(gateway, cap_bytes, sent):
    files(gateway, cap_bytes).send_waiting()
    assert "".join(name[0] for name in gateway.client.files) == sent
    assert len(gateway.raw.waiting()) == 3 - len(sent)
    assert ["event-1.npz is larger" in one for one in gateway.problems.current()] == [True] * (sent == "si")


def test_a_file_that_the_server_finds_too_large_is_offered_once(gateway):
    sender, offered = files(gateway), []
    gateway.client.on_put = lambda name: (
        offered.append(name) or (ServerError("", 413) if "event" in name else None)
    )
    sender.send_waiting()
    sender.send_waiting()
    assert len(offered) == 3 and [path.name for path in gateway.raw.waiting()] == ["event-1.npz"]
    assert "larger than the server allows" in gateway.problems.current()[0]


@pytest.mark.parametrize(("status", "same_day"), [(404, 0), (405, 0), (503, 3)])
def test_a_server_that_takes_no_files_is_asked_again_the_next_day(gateway, status, same_day):
    sender, answers = files(gateway), [ServerError("no", status)]
    gateway.client.on_put = lambda name: answers.pop() if answers else None
    sender.send_waiting()
    assert bool(gateway.problems.current()) == bool(same_day)
    sender.send_waiting()
    assert len(gateway.client.files) == same_day
    gateway.day += 1
    sender.send_waiting()
    assert (len(gateway.client.files), gateway.problems.current()) == (3, ())


def test_a_file_that_is_deleted_meanwhile_holds_up_no_other_but_a_stop_does(gateway):
    gateway.client.on_put = lambda name: (gateway.folder / "raw/kept/event-1.npz").unlink(missing_ok=True)
    files(gateway).send_waiting(stopped=lambda: True)
    assert gateway.client.files == []
    files(gateway).send_waiting()
    assert gateway.client.files == ["structure-1.npz", "instrument-1.npz"]


def test_a_read_only_journal_does_not_keep_the_upload_from_starting(gateway):
    gateway.store.use(lambda journal: journal._all("PRAGMA query_only = ON"))
    assert run_link(gateway) == 3


def test_a_stalled_upload_cannot_keep_the_process_alive(gateway):
    assert results(gateway)._thread.daemon
