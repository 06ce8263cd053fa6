"""Proxies for a bundle, so that the gateway computes them."""

from collections.abc import Sequence

import numpy as np

from spanpulse.bundle import Bundle
from spanpulse.columns import PROXY
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse_models.export import to_onnx
from spanpulse_models.trends.analysis import Proxy, find_trends
from spanpulse_models.trends.formula import Formula


def refresh_proxies(bundle: Bundle, history: Table) -> Bundle:
    """The bundle with the significant proxies of its own channels in place of any that it had.

    With nothing to attach and nothing to take away, it is the same object.
    """
    manifest = bundle.manifest
    channels = [name for name in (*manifest.targets, *manifest.drivers) if name in history.numbers]
    try:
        trends = find_trends(history, channels=channels)
    except InputError:
        return bundle
    significant = [proxy for proxy in trends.proxies if proxy.significant]
    if trends.too_short or not (significant or manifest.proxies):
        return bundle
    return with_proxies(bundle, significant)


def with_proxies(bundle: Bundle, proxies: Sequence[Proxy]) -> Bundle:
    """The bundle with these formulas as ``proxy_1``, ``proxy_2``…; a group's median is left out."""
    formulas = [proxy.expression for proxy in proxies if proxy.expression]
    return bundle.with_proxies(
        {
            f"{PROXY}{number}": (formula.sensors, _graph(bundle, formula))
            for number, formula in enumerate(formulas, start=1)
        }
    )


def _graph(bundle: Bundle, formula: Formula) -> bytes:
    """The formula takes temperatures in °C, and its graph takes them on the bundle's own scale."""
    zero, one = np.transpose([bundle.as_input(name, np.array([0.0, 1.0])) for name in formula.sensors])
    return to_onnx(lambda columns: formula.of((columns - zero) / (one - zero)), len(formula.sensors))
