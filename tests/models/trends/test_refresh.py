import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.times import Period
from spanpulse_models.training import train
from spanpulse_models.trends import find_trends, refresh_proxies
from support.ageing import sensor_set


def test_a_bundle_computes_the_significant_proxy_until_the_drift_is_gone():
    healthy, drifting = sensor_set(0, 4, gaps=True), sensor_set(0, 4, drift=2, gaps=True)
    bundle = train(healthy, Period(), model="linear").bundle
    assert refresh_proxies(bundle, healthy) is bundle
    assert refresh_proxies(bundle, drifting.rows(slice(5))) is bundle

    shipped = Bundle.from_bytes(refresh_proxies(bundle, drifting).to_bytes())
    shipped.verify()
    (computed,) = shipped.predict(drifting).proxies.values()
    expected = find_trends(drifting).proxies[0].values
    assert np.isnan(expected).any()
    assert computed == pytest.approx(expected, nan_ok=True)
    assert refresh_proxies(shipped, drifting.rows(slice(300))) is shipped
    assert not refresh_proxies(shipped, healthy).manifest.proxies
