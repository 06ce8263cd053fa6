from spanpulse.channels import Channel
from spanpulse.observation import Fault, Observation
from spanpulse.settings.alarms import FixedLimit
from spanpulse_edge.agent.site_checks import LimitChannelCheck
from spanpulse_edge.problems import Problems
from support.gateway import write_site


def test_a_channel_that_has_gone_is_dead_and_one_that_never_was_is_unmeasured(tmp_path):
    check = LimitChannelCheck(write_site(tmp_path), problems := Problems())
    limits = [FixedLimit(channel=name, high=1) for name in ("s_gone", "s_daily", "s_tlit", "f9")]
    row, channels = Observation(0, {"s_tilt": 0.5}), [Channel("s_tilt"), Channel("s_daily")]
    marked = check.mark(row, channels, {"s_gone", "s_daily", "s_tilt"}, limits)
    assert marked.faults == {"s_gone": Fault.DEAD, "s_tlit": Fault.UNMEASURED}
    assert "Did you mean 's_tilt'?" in problems.current()[0] and "f9" not in problems.current()[0]

    for _ in range(143):
        assert check.mark(row, channels, (), limits[3:]).faults == {}
    assert "'f9' cannot raise an alarm" in problems.current()[0]
    check.mark(Observation(0, {"f9": 2.0}), channels, (), limits[3:])
    assert problems.current() == ()
