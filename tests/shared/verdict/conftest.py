import pytest

from spanpulse.simulator import CHILLON_MODES, Bridge, Climate
from spanpulse.times import Period
from spanpulse_models.training import train
from support.verdicts import day


@pytest.fixture(scope="package")
def history():
    """Four modes and three tiltmeters without frost: 240 days of baseline, and 120 more."""
    return Bridge(3, CHILLON_MODES[:4], Climate(mean=20, yearly=6), tiltmeters=3).history(day(0), 360)


@pytest.fixture(scope="package")
def bundle(history):
    return train(history, Period(end_s=day(240))).bundle


@pytest.fixture(scope="package")
def later(history):
    """The last days of the baseline, and two months."""
    return history.during(Period(day(225), day(300)))
