import numpy as np
import pytest

from spanpulse.exchange.orders import Rebaseline
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.retraining.recalibration import recalibrated
from spanpulse_models.training import train
from support.installation import NOISE, Logger
from support.service import SPRING_S


@pytest.mark.parametrize("gain", [1.0, 1.3, -1.0])
def test_the_past_becomes_what_the_new_sensor_would_have_read(gain):
    logger, since_s = Logger(None, seed=0, days=150), SPRING_S + 120 * DAY_S
    wanted = gain * logger.columns["tilt0"] + 0.3
    logger.change("tilt0", since_s, gain=gain, offset=0.3)
    table = Table(
        logger.time_s, logger.columns, units=dict.fromkeys(["tilt0", "tilt1", "tilt2", "tilt3"], "deg")
    )
    before = train(table, Period(end_s=since_s - 1)).bundle
    order = Rebaseline(id="a", time_s=since_s, seen_s=since_s, channels=("tilt0",))
    errors = recalibrated(table, [(order, before)], lambda rows: rows, ()).column("tilt0") - wanted
    assert np.sqrt(np.mean(errors**2)) < 2 * NOISE
