from spanpulse.exchange.messages import EventReport
from spanpulse.simulator import START_S
from spanpulse.times import HOUR_S
from spanpulse_cloud.notifications.due import grouped
from spanpulse_cloud.notifications.wording import of_events
from support.sensors import site_with

PEAKS = [2.0] * 5 + [1.0, 1.5, 3.0, 1.2]
EVENTS = [EventReport(START_S + 60 * number, {"a": peak}) for number, peak in enumerate(PEAKS)]


def messages(events, after_s):
    groups = grouped(site_with(), events, START_S + after_s)
    return {group[-1].time_s: of_events(site_with(), group).body for group in groups}


def test_events_beyond_the_days_number_share_a_message_and_none_is_hidden():
    at_once, later = messages(EVENTS, 600), messages(EVENTS, HOUR_S)
    assert len(at_once) == 6 and any("reached 3 " in body for body in at_once.values())
    (shared,) = (body for key, body in later.items() if key not in at_once)
    assert "3 more events" in shared and "reached 1.5 " in shared


def test_an_event_that_is_uploaded_after_its_hour_was_told_is_told_too():
    assert messages(EVENTS, HOUR_S).keys() - messages(EVENTS[:-1], HOUR_S).keys()
