import math
from dataclasses import replace

import pytest

from spanpulse.channels import Channel
from spanpulse.exchange.messages import Heartbeat
from spanpulse.incidents import Detectable, IncidentKind, NotJudged, State, Trend, Verdict
from spanpulse.simulator import START_S
from spanpulse.times import DAY_S
from spanpulse_edge.agent.reporting import next_report
from spanpulse_edge.agent.status import gateway_status
from support.gateway import fill_journal, incident, write_site

FIRST = Verdict(START_S, State.NORMAL, 1, detectable={"f1": Detectable(0.02, 0.01)})


@pytest.mark.parametrize(
    ("change", "is_due"),
    [
        ({"detectable": {"f1": Detectable(0.021, 0.01)}, "trends": (Trend("f1", 0.1, 0.1, 0),)}, False),
        ({"detectable": {"f1": Detectable(0.025, 0.01)}}, True),
        ({"detectable": {}}, True),
        ({"not_judged": (NotJudged("f9", "it is new"),)}, True),
        ({"notices": (incident(kind=IncidentKind.NOTICE),)}, True),
        ({"bundle_version": 2}, True),
        ({"time_s": START_S + DAY_S}, True),
    ],
)
def test_a_report_is_due_when_the_last_no_longer_holds(change, is_due):
    verdict = replace(FIRST, **{"time_s": START_S + 600, **change})
    assert (next_report(verdict, next_report(FIRST, None)) is not None) == is_due


def test_status_shows_the_report_and_notices_beside_the_state(tmp_path):
    site = write_site(tmp_path)
    verdict = replace(
        FIRST,
        not_judged=(NotJudged("f9", "it is new"),),
        trends=(Trend("f1", -0.004, 0.001, -0.005), Trend("f2", math.nan, math.inf, 0)),
        detectable={"f1": Detectable(0.02, 0.01), "f2": Detectable(math.inf, math.inf)},
    )
    notice = incident(kind=IncidentKind.NOTICE, evidence="f1 is a little lower.")
    beat = Heartbeat(START_S, channels={"f1": Channel("f1", "frequency", "Hz")})
    fill_journal(site.data_folder, [next_report(verdict, None), notice, beat])
    lines = dict(gateway_status(site).lines())
    assert lines["Notice"].endswith("f1 is a little lower.") and "Open incident" not in lines
    assert lines["Dropped"] == "nothing" and lines["State"].startswith("silent: the agent is not running")
    assert lines["Not judged"] == "f9: it is new"
    assert lines["Trend of f1"].startswith("Falling: -0.0040 ± 0.0010 Hz a year")
    assert lines["Detectable in f1"] == "0.020 Hz in a day, 0.010 Hz in 30 days"
