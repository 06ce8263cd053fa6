import gzip
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spanpulse.bundle import Bundle
from spanpulse.exchange.orders import ORDERS_TARGET, Closure, Orders, repository_folder, root_file
from spanpulse.exchange.receipts import HANDOVER_TARGET, RECEIPT_TARGET, Handover, Receipt
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.publishing import prepare_repository
from spanpulse_edge.updates import Updates
from spanpulse_models.training import train
from support import killed_install
from support.commands import refusal, run
from support.gateway import incident, scripted_server
from support.service import (
    SMALL_BRIDGE,
    SPRING_S,
    commit,
    history_of,
    in_use,
    learning,
    quick_site,
    release,
    small_bundle,
)


@pytest.fixture
def site(tmp_path):
    """A gateway that runs bundle 2."""
    site = quick_site(tmp_path / "site")
    commit(site, learning(history_of(SMALL_BRIDGE, SPRING_S, 1)))
    release(site, 2)
    assert Updates(site).poll()
    return site


def offered(site, ending):
    return max(repository_folder(site).glob(f"*/*{ending}"))


def altered(ending):
    def spoil(site, monkeypatch):
        release(site, 3)
        content = bytearray(offered(site, ending).read_bytes())
        at = content.index(b'"expires":"2') + 11 if b'"expires"' in content else len(content) // 2
        content[at] ^= 1
        offered(site, ending).write_bytes(content)

    return spoil


def cut_off(ending):
    def spoil(site, monkeypatch):
        release(site, 3)
        offered(site, ending).write_bytes(offered(site, ending).read_bytes()[:-9])

    return spoil


def wrongly_signed(site, monkeypatch):
    other = release(quick_site(site.path.parent.with_name("same name, other keys")), 3)
    shutil.copytree(other.folder, repository_folder(site), dirs_exist_ok=True)


def expired(site, monkeypatch):
    """The gateway last looked 40 days ago, and the server stopped signing soon after."""
    now_s = time.time()
    monkeypatch.setattr(time, "time", lambda: now_s - 31 * DAY_S)
    release(site, 3)
    monkeypatch.undo()


def replayed(site, monkeypatch):
    shutil.copytree(repository_folder(site), site.path.with_name("old"))
    release(site, 2, serial=3)
    Updates(site).poll()
    shutil.copytree(site.path.with_name("old"), repository_folder(site), dirs_exist_ok=True)


def other_channels(site, monkeypatch):
    table = history_of(SMALL_BRIDGE, SPRING_S, 8)
    table = table.with_numbers({"airport_temperature": table.column("sim_temperature")})
    training = train(table, Period(), drivers=["airport_temperature"], model="linear", structure=site.id)
    release(site, 3, training.bundle)


def wrong_vectors(site, monkeypatch):
    bundle = small_bundle().revised(structure=site.id)
    checks = {
        name: check.model_copy(update={"inputs": check.inputs[::-1]})
        for name, check in bundle.manifest.checks.items()
    }
    release(site, 3, bundle.revised(checks=checks))


def newer_bundle_format(site, monkeypatch):
    manifest = small_bundle().manifest.model_copy(update={"format_version": 3, "structure": site.id})
    monkeypatch.setattr(Bundle, "revised", lambda self, **_: self)
    release(site, 3, Bundle(manifest, small_bundle().graphs))


def newer_orders_format(site, monkeypatch):
    prepare_repository(site).publish({ORDERS_TARGET: b'{"format_version": 3}'})


SPOILT = {
    "altered bundle": (altered("bundle.zip"), "hash"),
    "altered orders": (altered("orders.json"), "hash"),
    "altered targets": (altered(".targets.json"), "signed by 0/1"),
    "altered timestamp": (altered("timestamp.json"), "signed by 0/1"),
    "cut-off bundle": (cut_off("bundle.zip"), "length"),
    "cut-off snapshot": (cut_off("snapshot.json"), "deserialize"),
    "wrongly signed": (wrongly_signed, "signed by 0/1"),
    "expired": (expired, "expired; check this gateway's clock"),
    "replayed": (replayed, "version"),
    "older bundle": (lambda site, _: release(site, 1, serial=3), "no newer than bundle 2"),
    "older orders": (lambda site, _: release(site, 3, serial=1), "older than those installed"),
    "another's orders": (lambda site, _: release(site, 3, structure="other"), "for the structure other"),
    "another's bundle": (lambda site, _: release(site, 3, small_bundle().revised(structure="x")), "'x'"),
    "other channels": (other_channels, "needs airport_temperature"),
    "wrong test vectors": (wrong_vectors, "test vectors"),
    "newer bundle format": (newer_bundle_format, "format"),
    "newer orders format": (newer_orders_format, "upgrade Spanpulse"),
}


@pytest.mark.parametrize("case", SPOILT)
def test_a_bad_update_is_refused_and_the_next_good_one_is_not(site, monkeypatch, case):
    spoil, cause = SPOILT[case]
    good_root = prepare_repository(site).first_root.read_bytes()
    spoil(site, monkeypatch)
    monkeypatch.undo()
    updates = Updates(site)
    updates.poll()
    assert cause in updates.problem
    assert updates.active().bundle.manifest.version == in_use(site) == 2

    prepare_repository(site).first_root.write_bytes(good_root)
    release(site, 4)
    assert updates.poll()
    assert (updates.problem, in_use(site)) == ("", 4)


def test_a_kill_at_each_step_leaves_the_old_release_or_the_new(site):
    release(site, 3)
    script = [sys.executable, killed_install.__file__, site.path]
    output = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    after_kill, after_poll = zip(*map(json.loads, output.splitlines()), strict=True)
    assert len(after_kill) > 30
    assert {tuple(state) for state in after_kill} == {(2, 2), (3, 3)}
    assert {tuple(state) for state in after_poll} == {(3, 3)}


def test_orders_arrive_even_if_their_bundle_is_refused(site):
    release(site, 1, serial=7)
    updates = Updates(site)
    assert updates.poll()
    assert (updates.active().orders.serial, in_use(site)) == (7, 2)


def test_a_bundle_that_fails_in_use_gives_way_for_good(site):
    release(site, 3)
    updates = Updates(site)
    updates.poll()
    assert updates.revert("not a number").bundle.manifest.version == 2

    restarted = Updates(site)
    assert not restarted.poll()
    assert (in_use(site), restarted.problem) == (2, "Bundle 3 failed in use: not a number")
    assert restarted.revert("this one too").bundle is restarted.revert("and none").bundle is None

    release(site, 4)
    assert restarted.poll()
    assert (in_use(site), restarted.problem) == (4, "")


def test_a_bundle_damaged_on_the_disk_is_passed_over_and_fetched_again(site):
    (first,) = site.data_folder.glob("updates/bundles/*")
    release(site, 3)
    Updates(site).poll()
    (second,) = set(site.data_folder.glob("updates/bundles/*")) - {first}
    second.write_bytes(b"rot")
    updates = Updates(site)
    assert updates.active().bundle.manifest.version == 2
    updates.poll()
    assert (updates.active().bundle.manifest.version, updates.problem) == (3, "")


def test_a_damaged_record_of_what_is_installed_is_rebuilt(site):
    (site.data_folder / "updates/installed.json").write_text("{")
    updates = Updates(site)
    assert updates.active().bundle is None
    assert updates.poll() and in_use(site) == 2


def test_an_unchanged_repository_costs_no_writing(site):
    updates = Updates(site)
    updates.poll()
    active = updates.active()
    written = {path: path.lstat().st_mtime_ns for path in site.data_folder.rglob("*")}
    assert not updates.poll()
    assert updates.active() is active
    assert all(path.lstat().st_mtime_ns == at for path, at in written.items())


def test_the_alarm_settings_that_changed_last_are_in_force(site):
    ordered = AlarmSettings(exclude=("2024-05-01..2024-05-03",))
    release(site, 2, serial=3, alarms=ordered)
    Updates(site).poll()
    assert Updates(site).active().alarms == ordered
    edited = quick_site(site.path.parent, alarms={"false_alarms_per_decade": 3})
    assert Updates(edited).active().alarms == edited.alarms


def test_a_running_agent_takes_up_alarms_that_another_process_installs(site):
    agent = Updates(site)
    agent.active()
    edited = quick_site(site.path.parent, alarms={"false_alarms_per_decade": 3})
    release(site, 2, serial=3, alarms=edited.alarms)
    Updates(edited).poll()
    assert agent.active().alarms == edited.alarms


def test_without_its_root_a_gateway_trusts_nothing(site):
    release(site, 3)
    root_file(site).unlink()
    updates = Updates(site)
    assert not updates.poll()
    assert "root.json is missing" in updates.problem


@pytest.mark.parametrize(
    "answer",
    [
        None,
        (500, b""),
        (401, b""),
        (200, b"<html>Log in"),
        (200, b"0" * 100_000),
        (302, b"", ("Location", "/x")),
    ],
    ids=["hangs up", "500", "401", "login page", "endless", "redirect"],
)
def test_no_answer_of_a_server_disturbs_the_bundle(site, answer):
    asked = []
    with scripted_server(lambda method, path, body: asked.append(path) or answer) as url:
        updates = Updates(quick_site(site.path.parent, server={"url": url, "password": "secret"}))
        assert not updates.poll()
    assert updates.problem and "secret" not in updates.problem
    assert in_use(site) == 2
    assert all(path.startswith(f"/updates/{site.id}/metadata/") for path in asked)


def test_a_usb_stick(site, tmp_path):
    gateway = quick_site(tmp_path / "gateway")
    shutil.copy(root_file(site), root_file(gateway))
    stick = Path(shutil.copytree(repository_folder(site), tmp_path / "stick/repository")).parent
    assert "holds no update" in refusal(
        "spanpulse-edge", "update", gateway.path, "--from", gateway.path.parent
    )
    assert "Bundle 2 is in use" in run("spanpulse-edge", "update", gateway.path, "--from", stick).stdout

    altered("bundle.zip")(site, None)
    message = refusal("spanpulse-edge", "update", gateway.path, "--from", repository_folder(site))
    assert "not installed" in message and "Bundle 2 is in use" in message


def test_the_bundle_to_go_back_to_is_the_one_that_was_in_use(site):
    release(site, 3)
    (updates := Updates(site)).poll()
    site.data_folder.joinpath(f"updates/bundles/{updates.installed.bundles[0]}.zip").write_bytes(b"rot")
    release(site, 4)
    updates = Updates(site)
    assert updates.poll() and not updates.problem
    assert updates.revert("not a number").bundle.manifest.version == in_use(site) == 2


def test_an_old_bundle_is_refused_after_a_newer_one_has_failed(site):
    for version in (3, 5):
        release(site, version)
        (updates := Updates(site)).poll()
    assert len(list(site.data_folder.glob("updates/bundles/*"))) == 2
    updates.revert("not a number")
    release(site, 4, serial=6)
    updates.poll()
    assert in_use(site) == 3 and "no newer than bundle 5" in updates.problem


def test_decisions_that_a_restored_server_lacks_stay_in_force(site):
    closure = Closure(id="c", incident="S1", time_s=1)
    for serial, closures in ((3, [closure]), (4, [])):
        release(site, 2, serial=serial, closures=closures)
        (updates := Updates(site)).poll()
    assert updates.active().orders.closures == updates.installed.forgotten.closures == (closure,)


def test_the_receipt_always_comes_and_the_handover_on_request(site):
    updates, receipt, handover = Updates(site), Receipt(journal="j"), Handover(open_incidents=[incident()])
    targets = {RECEIPT_TARGET: receipt.to_bytes(), HANDOVER_TARGET: gzip.compress(handover.to_bytes())}
    assert (updates.receipt, updates.handover) == (None, None)
    prepare_repository(site).publish(
        {ORDERS_TARGET: Orders(structure=site.id, serial=3).to_bytes()} | targets
    )
    updates.poll()
    assert (updates.receipt, updates.handover, updates.problem, in_use(site)) == (receipt, None, "", 2)
    assert not list(site.data_folder.rglob(HANDOVER_TARGET))
    updates.wants_handover = True
    updates.poll()
    assert updates.handover == handover
    repository_folder(site).joinpath("metadata/timestamp.json").unlink()
    updates.poll()
    assert (updates.receipt, updates.problem) == (receipt, "")


@pytest.mark.parametrize(("answer", "receipt"), [((404, b""), Receipt()), ((503, b""), None), (None, None)])
def test_only_a_server_with_nothing_published_counts_as_having_no_history(tmp_path, answer, receipt):
    with scripted_server(lambda method, path, body: answer) as url:
        (updates := Updates(quick_site(tmp_path, server={"url": url}))).poll()
    assert (updates.receipt, bool(updates.problem)) == (receipt, receipt is None)


def test_an_update_comes_from_the_server_unless_it_is_too_large_or_too_slow(site, monkeypatch):
    def serve(method, path, body):
        file = repository_folder(site) / path.removeprefix(f"/updates/{site.id}/")
        return (200, file.read_bytes()) if file.is_file() else (404, b"")

    release(site, 3)
    with scripted_server(serve) as url:
        updates = Updates(quick_site(site.path.parent, server={"url": url}))
        for limit, cause in (("sources._FILE_TIMEOUT_S", "too long"), ("updates.MAX_TARGET_BYTES", "larger")):
            with monkeypatch.context() as patch:
                patch.setattr(f"spanpulse_edge.updates.{limit}", 0)
                assert not updates.poll() and cause in updates.problem
        assert updates.poll() and in_use(site) == 3


def test_a_failed_bundle_is_given_up_even_if_that_cannot_be_saved(site, caplog):
    (updates := Updates(site)).active()
    (site.data_folder / "updates/installed.lock").unlink(missing_ok=True)
    (site.data_folder / "updates/installed.lock").mkdir()
    assert updates.revert("not a number").bundle is None and "could not be saved" in caplog.text
