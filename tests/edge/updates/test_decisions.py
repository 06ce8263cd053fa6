"""What a gateway makes of orders and bundles whose signatures hold."""

from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest

from spanpulse.errors import InputError
from spanpulse.exchange.logbook import Entry, EntryKind
from spanpulse.exchange.orders import Closure, Orders, Rebaseline
from spanpulse.observation import Fault, Observation
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.remote import OrderedSection, OrderedSettings
from spanpulse_edge.updates import Release, RemoteSettings
from spanpulse_edge.updates.checks import check_bundle, check_orders
from spanpulse_edge.updates.store import Installed, UpdateStore
from support.gateway import fill_journal, observations, write_site


@pytest.fixture
def site(tmp_path):
    return write_site(tmp_path, modes=[{"name": "sway", "frequency_hz": 1}])


def bundle(site, targets, drivers=(), proxy=(), version=5):
    fields = {"targets": targets, "drivers": drivers, "proxies": {"proxy": proxy}}
    return Mock(manifest=SimpleNamespace(structure=site.id, version=version, **fields))


def test_a_bundle_must_be_newer_and_orders_no_older(site):
    check_bundle(newer := bundle(site, ["f1"]), site, 4, None)
    newer.verify.assert_called_once()
    with pytest.raises(InputError, match="no newer"):
        check_bundle(newer, site, 5, None)
    check_orders(orders := Orders(structure=site.id, serial=3), site, orders)
    with pytest.raises(InputError, match="older"):
        check_orders(orders, site, Orders(structure=site.id, serial=4))


@pytest.mark.parametrize(
    ("has_rows", "active", "offered", "lacking"),
    [
        (True, ["f1"], (["f1", "f2", "sway"],), ""),
        (True, ["f1"], (["f1", "f9", "sim_x"],), "f9, sim_x"),
        (True, ["f1"], (["f1"], [], ["sim_x"]), "sim_x"),
        (True, ["f1", "f9"], (["f1", "f9"],), ""),
        (True, None, (["f1", "f9"], ["sim_x"]), ""),
        (True, None, (["f9"], ["f1"]), "f9"),
        (False, None, (["sim_x"],), ""),
        (False, None, (["other_x"],), "other_x"),
    ],
)
def test_a_bundle_may_not_need_more_channels_that_the_gateway_lacks(site, has_rows, active, offered, lacking):
    fill_journal(site.data_folder, observations(3 * has_rows))
    arguments = bundle(site, *offered), site, 0, active and bundle(site, active)
    if lacking:
        with pytest.raises(InputError, match=f"needs {lacking}, which"):
            check_bundle(*arguments)
    else:
        check_bundle(*arguments)
        arguments[0].verify.assert_called_once()


def test_each_order_is_carried_out_once():
    entry = {"time_s": 0, "by": "Fitter", "action": ""}
    orders = Orders(
        structure="x",
        closures=[Closure(id=name, incident=name.upper(), time_s=1) for name in ("c1", "c2")],
        rebaselines=[Rebaseline(id=name, time_s=2, seen_s=3, channels=[name]) for name in ("r1", "r2")],
        logbook=[
            Entry(id="n1", kind=EntryKind.RENAMED, channels=["a"], new_name="b", **entry),
            Entry(id="n2", kind=EntryKind.RENAMED, channels=["c"], new_name="a", **entry),
            Entry(id="gone", kind=EntryKind.RETIRED, channels=["d"], **entry),
        ],
    )
    release, judge, done = Release(None, orders, AlarmSettings()), Mock(), ["c1", "r1", "n1"]
    assert release.apply_orders(judge, done) == [*done, "c2", "r2", "n2"]
    assert judge.mock_calls == [call.close("C2", 1), call.rebaseline(2, ("r2",))]
    assert release.under_new_names({"b": ["c", "d"], "x": "a"}, done) == {"b": ["a", "d"], "x": "a"}
    faulty = Observation(0, {"b": 1}, dict.fromkeys("acd", Fault.DEAD))
    assert release.without_retired_faults(faulty) == Observation(0, {"b": 1}, {"a": Fault.DEAD})


def test_the_store_keeps_only_its_own_structures_record_and_bundles(tmp_path):
    store, mine = UpdateStore(tmp_path, "x"), Installed(orders=Orders(structure="x"), bundles=("a", "b"))
    store.change(lambda installed: mine)
    assert store.installed() == mine and UpdateStore(tmp_path, "y").installed().bundles == ()
    (tmp_path / "bundles").mkdir()
    for digest in "abcd":
        store.bundle_path(digest).touch()
    store.tidy(offered="c")
    assert sorted(path.name for path in tmp_path.glob("bundles/*")) == ["a.zip", "b.zip", "c.zip"]
    with pytest.raises(InputError, match="damaged"):
        store.bundle_bytes("a")


def ordered(data_folder="/server/data", **sections):
    """Each section is a serial and a value."""
    sections = {
        name: OrderedSection(serial=serial, value=value) for name, (serial, value) in sections.items()
    }
    settings = OrderedSettings(sections=sections, folder="/server", data_folder=str(data_folder))
    return Orders(structure="x", settings=settings)


def every(hours, serial):
    return ordered(analysis=(serial, {"every": f"{hours}h"}))


def on_trial(site, orders):
    (settings := RemoteSettings(site)).put_on_trial(orders)
    return settings


def state(site):
    """After a restart: the hours between windows, and whether they are on trial."""
    settings = RemoteSettings(site)
    return settings.in_force().analysis.interval_s / 3600, settings.on_trial


def test_settings_are_tried_once_and_never_go_back_to_an_older_order(site):
    assert not on_trial(site, Orders(structure="x")).on_trial and not on_trial(site, every(2, 0)).on_trial
    settings = on_trial(site, every(2, serial=1))
    assert state(site) == (2, True) and not settings.has_new_sections(every(2, 1))
    settings.accept()
    on_trial(site, every(3, serial=3)).undo("It failed.")
    assert state(site) == (2, False) and RemoteSettings(site).problem.endswith("undone. It failed.")
    assert [RemoteSettings(site).has_new_sections(every(3, serial)) for serial in (1, 3, 4)] == [0, 0, 1]
    (settings := on_trial(site, every(5, serial=5))).accept()
    on_trial(site, every(4, serial=4))
    assert (state(site), settings.problem) == ((5, False), "")


def test_a_section_stays_in_force_while_another_is_tried(site):
    on_trial(site, every(2, serial=1)).accept()
    settings = on_trial(site, ordered(structure=(2, {"name": "New"})))
    assert state(site) == (2, True)
    settings.accept()
    assert state(site) == (2, False) and RemoteSettings(site).in_force().structure.name == "New"


def test_an_order_that_changes_nothing_or_is_invalid_needs_no_trial(site):
    assert not on_trial(site, every(1, serial=1)).has_new_sections(every(1, 1)) and state(site) == (1, False)
    assert "'evry'" in on_trial(site, ordered(analysis=(2, {"evry": "2h"}))).problem
    assert state(site) == (1, False)


def test_only_three_deaths_in_a_row_undo_settings(site):
    def start(times):
        for _ in range(times):
            RemoteSettings(site).note_start()

    start(5)
    on_trial(site, every(2, serial=1))
    start(3)
    on_trial(site, every(3, serial=2))
    start(3)
    RemoteSettings(site).note_clean_stop()
    start(3)
    assert state(site) == (3, True)
    start(1)
    assert state(site) == (1, False) and "3 times" in RemoteSettings(site).problem


def test_a_later_edit_of_the_gateways_own_section_overrules_the_order(site):
    on_trial(site, every(2, serial=1)).accept()
    assert state(write_site(site.path.parent, structure={"name": "Other"})) == (2, False)
    assert state(write_site(site.path.parent, analysis={"every": "4h"})) == (4, False)


def test_a_record_that_cannot_be_read_or_saved_stops_nothing(site):
    (site.data_folder / "updates/settings.json").mkdir(parents=True)
    assert on_trial(site, every(2, serial=1)).in_force().analysis.interval_s == 7200
    assert state(site) == (1, False)


def test_relative_paths_start_from_the_servers_site_file_only_on_its_own_box(site):
    logger = [{"name": "log", "driver": "folder", "folder": "in"}]
    for serial, data_folder, start in ((1, "/elsewhere", site.path.parent), (2, site.data_folder, "/server")):
        (sensor,) = on_trial(site, ordered(data_folder, sensors=(serial, logger))).in_force().sensors
        assert sensor.driver_settings["folder"] == f"{start}/in"


def test_differences_show_no_password_and_are_few(site):
    sensor = site.sensors[0].driver_settings | {"name": "sim", "driver": "simulator", "password": "secret"}
    orders = ordered(sensors=(0, [sensor, {"name": "new", "password": "secret"}]))
    assert RemoteSettings(site).differences(orders) == [
        f"sensors.{key} is left out on the gateway and set on the server" for key in ("sim.password", "new")
    ]
    many = RemoteSettings(site).differences(ordered(events=(0, {f"key{number}": 1 for number in range(14)})))
    assert many[11:] == ["events.key11 is left out on the gateway and 1 on the server", "2 more keys differ"]
