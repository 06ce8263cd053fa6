from dataclasses import replace

import pytest

from spanpulse.simulator.bridge import START_S
from spanpulse.times import DAY_S
from spanpulse.verdict.types import Detectable, IncidentKind, NotJudged, State, Trend, Verdict
from spanpulse_edge.agent.reporting import next_report
from support.gateway import incident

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
