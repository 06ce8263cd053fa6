"""A ledger and a gateway's record of its orders, as the first release wrote them."""

import json
import shutil
import time
from pathlib import Path

import pytest

from spanpulse.exchange.messages import Heartbeat
from spanpulse.exchange.orders import service_folder
from spanpulse_cloud.fleet import differences
from spanpulse_cloud.publishing import bundle_path, read_ledger, sign_release
from spanpulse_edge.updates import Updates
from support.service import quick_site, small_bundle

STORED = Path(__file__).with_name("format_1")


@pytest.fixture
def site(tmp_path):
    site = quick_site(tmp_path)
    for name, folder in (
        ("ledger.json", service_folder(site)),
        ("installed.json", site.data_folder / "updates"),
    ):
        folder.mkdir(parents=True)
        shutil.copy(STORED / name, folder)
    return site


def test_the_ledger_opens_whole_and_asks_for_no_new_model(site):
    stored, ledger = json.loads((STORED / "ledger.json").read_text()), read_ledger(site)
    assert [(one.by, one.action, one.note) for one in ledger.log] == [
        (one["by"], one["action"], one["note"]) for one in stored["log"]
    ]
    assert [bundle.version for bundle in ledger.bundles] == [one["version"] for one in stored["bundles"]]
    (closure,) = ledger.orders.closures
    assert [entry.kind for entry in ledger.acknowledgements(closure.incident)] == ["acknowledged", "closed"]
    assert [(entry.kind, entry.channels) for entry in ledger.logbook] == [("rebaseline", ("f2",))]
    assert ledger.attempt.request == ledger.request(site) and not ledger.unlearned


def test_the_gateway_keeps_its_orders_and_its_own_settings(site):
    ledger, updates = read_ledger(site), Updates(site)
    assert updates.installed.orders.rebaselines == ledger.orders.rebaselines
    version = ledger.current.version
    small_bundle().revised(structure=site.id, version=version).save(bundle_path(site, version))
    sign_release(site)
    assert read_ledger(site).log == ledger.log
    updates.poll()
    orders = updates.installed.orders
    assert orders == read_ledger(site).orders and not updates.installed.forgotten.count
    assert not any(section.serial for section in orders.settings.sections.values())


def test_status_says_why_a_gateway_of_the_first_release_gets_no_bundle(site):
    problem = "Update not installed: The orders has format 2; upgrade Spanpulse."
    heartbeat = Heartbeat(time.time(), software="0.1.0", update_problem=problem)
    (sentence,) = differences(site, read_ledger(site), heartbeat, None)
    assert "(0.1.0) is older than this server's" in sentence and "goes on monitoring" in sentence
