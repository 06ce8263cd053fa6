"""A new SD card, an old one, and a server that has lost rows: what is withheld, adopted and sent again."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from spanpulse.exchange.messages import (
    Checkpoint,
    EventReport,
    Heartbeat,
    JournalReport,
    JudgedObservation,
    RowCount,
    VerdictReport,
)
from spanpulse.exchange.receipts import MOST_NOTIFICATION_KEYS, Handover, Receipt, Refill, pack_checkpoint
from spanpulse.incidents import Incident
from spanpulse.journal import Journal
from spanpulse.times import DAY_S, Period
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
from spanpulse_edge.upload import Continuity, continuity
from spanpulse_edge.upload.uploader import Uploader
from support.gateway import RecordingClient, incident, observations

ROWS = observations(10)
NOW_S = ROWS[6].time_s


def count(rows):
    return RowCount(len(rows), rows[0].time_s, rows[-1].time_s)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=NOW_S, up_s=50, time=lambda: clock.now_s, monotonic=lambda: clock.up_s)
    monkeypatch.setattr(continuity, "time", clock)
    return clock


@pytest.fixture
def store(tmp_path):
    with closing(JournalStore(tmp_path, Problems())) as opened:
        yield opened


def started(store):
    return Continuity(store, has_server=True)


def in_use(store, rows):
    store.commit(rows)
    store.mark_sent(list(store.unsent(100)))
    return started(store)


def uploaded(store, card):
    """The numbers of the rows that reach the server now."""
    client = RecordingClient()
    assert Uploader(store, client, "db", Problems(), card).drain()
    return [number for number, row in enumerate(ROWS) if client.has(row)]


def stored(store, kind=JudgedObservation):
    return store.use(lambda journal: journal.messages(kind, Period()))


def test_a_first_journal_withholds_old_rows_until_the_server_says_that_it_has_none(store):
    card = started(store)
    store.commit(ROWS[5:8])
    assert card.awaits_handover and card.may_be_behind and not card.can_take_over(None)
    assert uploaded(store, card) == [7]
    assert started(store).report() == JournalReport(card.origin.id, withheld_until_s=NOW_S)
    card.follow(Receipt())
    assert uploaded(store, card) == [5, 6]
    assert started(store).report() == JournalReport(card.origin.id, count(ROWS[5:8]))
    assert not card.awaits_handover and not card.may_be_behind


def test_without_a_server_nothing_is_withheld(store):
    assert Continuity(store, has_server=False).report().withheld_until_s is None


def test_a_new_card_adopts_the_servers_history_and_rewrites_none_of_it(store):
    card, receipt = started(store), Receipt(journal="old", stored=count(ROWS[:4]))
    store.commit([replace(ROWS[3], values={"f1": 9.0}), incident(id="again"), ROWS[5]])
    card.follow(receipt)
    assert card.can_take_over(receipt) and uploaded(store, card) == []

    checkpoint = pack_checkpoint(NOW_S, {"tracker": 1, "verdict": 2, "owner": 3})
    card.take_over(Handover(checkpoint=checkpoint, rows=ROWS[2:5], open_incidents=[incident()]), receipt)
    assert (stored(store), stored(store, Incident)) == ([ROWS[2], ROWS[3], ROWS[5]], [incident()])
    assert store.use(lambda journal: journal.last(JudgedObservation)) == [ROWS[5]]
    assert [store.recall(name) for name in ("tracker", "verdict", "owner")] == [1, 2, None]

    card = started(store)
    card.follow(receipt)
    assert not card.can_take_over(receipt) and uploaded(store, card) == []
    assert card.report() == JournalReport(card.origin.id, RowCount(), receipt.stored, NOW_S)
    assert incident() not in store.unsent(100).values()

    store.commit([ROWS[4]])  # The old card had sent this one too, after the handover was made
    card.follow(Receipt(journal=card.origin.id, earlier=count(ROWS[:5]), stored=count(ROWS[:6])))
    assert uploaded(store, card) == [5] and store.use(Journal.backlog) == (0, 0)
    assert card.report() == JournalReport(card.origin.id, count(ROWS[5:6]), count(ROWS[:5]))


def test_one_row_on_the_server_is_a_history(store):
    assert started(store).can_take_over(Receipt(stored=count(ROWS[:1])))


def test_its_own_rows_on_the_server_are_no_history_to_adopt(store):
    card = started(store)
    card.follow(Receipt(journal=card.origin.id, stored=count(ROWS[7:])))
    assert card.report().withheld_until_s is None


def test_rows_that_this_card_has_sent_already_are_not_adopted(store):
    card = started(store)
    store.commit([own := replace(ROWS[8], values={"f1": 9.0}), mine := incident(ROWS[8].time_s)])
    receipt = Receipt(journal=card.origin.id, earlier=count(ROWS[:4]), stored=count(ROWS[:9]))
    card.take_over(Handover(rows=[ROWS[3], ROWS[8]]), receipt)
    assert (stored(store), stored(store, Incident)) == ([ROWS[3], own], [mine])


def test_a_card_that_woke_in_the_past_withholds_up_to_the_servers_last_row(store):
    card = started(store)
    card.take_over(Handover(checkpoint=Checkpoint(0, "AAAA"), rows=ROWS[8:]), Receipt(stored=count(ROWS)))
    assert (card.withheld_until_s, stored(store), store.recall("verdict")) == (ROWS[9].time_s, ROWS[8:], None)


@pytest.mark.parametrize(("step_s", "moved_s"), [(-DAY_S, 0), (200, 0), (DAY_S, DAY_S)])
def test_more_is_withheld_once_the_clock_is_set_forward(store, clock, step_s, moved_s):
    card = started(store)
    clock.now_s, clock.up_s = clock.now_s + 900 + step_s, clock.up_s + 900
    assert card.withheld_until_s == NOW_S + moved_s
    card.follow(Receipt(stored=count(ROWS)))
    assert card.withheld_until_s == started(store).withheld_until_s == NOW_S + moved_s


def test_only_rightly_dated_results_count_as_inherited(store):
    card, last_s = started(store), ROWS[3].time_s
    card.take_over(Handover(), Receipt(stored=count(ROWS[:4])))
    assert all(map(card.is_inherited, [ROWS[3], VerdictReport(last_s), EventReport(last_s, {})]))
    misdated = [replace(ROWS[3], dating="unsynchronised"), EventReport(last_s, {}, date_trusted=False)]
    assert not any(map(card.is_inherited, [ROWS[4], *misdated, incident(), Heartbeat(last_s)]))


@pytest.mark.parametrize(("ahead_s", "is_behind"), [(-600, False), (0.001, False), (1, True)])
def test_a_journal_from_an_old_image_counts_as_new(store, ahead_s, is_behind):
    card = in_use(store, ROWS[:4])
    card.follow(Receipt(told=["sent"]))
    before = card.origin.id
    card.start_anew_if_behind(Receipt())
    card.start_anew_if_behind(Receipt(stored=RowCount(4, 0, ROWS[3].time_s + ahead_s)))
    card = started(store)
    assert card.awaits_handover == (card.origin.id != before) == is_behind
    assert card.notification_keys == ["sent"]


def test_a_journal_that_has_rested_for_a_day_may_be_behind(store, clock):
    card = in_use(store, ROWS[:7])
    clock.now_s += DAY_S - 1
    assert not card.may_be_behind
    clock.now_s += 2
    assert card.may_be_behind


@pytest.mark.parametrize(("since_s", "again"), [(None, [0, 1, 2, 3]), (ROWS[2].time_s, [2, 3])])
def test_a_refill_is_begun_once_and_only_by_the_journal_that_is_asked(store, since_s, again):
    card, refill = in_use(store, ROWS[:4]), Refill(serial=1, since_s=since_s, expected=RowCount(), missing=2)
    card.follow(Receipt(journal="another", refill=refill))
    card.follow(Receipt(journal=card.origin.id, refill=refill.model_copy(update={"done": True})))
    assert uploaded(store, card) == []
    for expected in (again, []):
        started(store).follow(Receipt(journal=card.origin.id, refill=refill))
        assert uploaded(store, card) == expected
    assert started(store).report().refilled == 1


def test_the_latest_notifications_are_remembered_once_each(store):
    card, keys = in_use(store, ROWS[:1]), [str(number) for number in range(3 * MOST_NOTIFICATION_KEYS)]
    for told in (
        keys[:-1],
        keys[-2:],
        keys[MOST_NOTIFICATION_KEYS:][:3],
    ):  # The last is from a restored server
        card.follow(Receipt(told=told))
    assert (
        card.notification_keys == keys[-MOST_NOTIFICATION_KEYS:]
        and len(card.origin.told) == 2 * MOST_NOTIFICATION_KEYS
    )
