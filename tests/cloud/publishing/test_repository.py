import shutil
import time

import pytest

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.orders import root_file, service_folder
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_cloud.fleet import worklist
from spanpulse_cloud.publishing import prepare_repository, read_ledger, sign_release
from spanpulse_cloud.service.decisions import renew_keys
from spanpulse_edge.updates import Updates
from support.commands import refusal, run
from support.service import in_use, quick_site, release


@pytest.fixture
def site(tmp_path):
    return quick_site(tmp_path / "site")


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def move_clock(monkeypatch, seconds):
    then_s = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: then_s)


def test_keys_are_private_and_made_once(site):
    repository = prepare_repository(site)
    sign_release(site)
    made = contents(site.path.parent)
    prepare_repository(site)
    sign_release(site)
    assert contents(site.path.parent) == made
    assert [path.stat().st_mode & 0o777 for path in repository.keyring.folder.iterdir()] == [0o600, 0o600]
    assert root_file(site).read_bytes() == repository.first_root.read_bytes()
    assert not any(b"PRIVATE" in content for content in contents(repository.folder).values())


def test_signatures_are_renewed_before_they_expire(site, monkeypatch):
    move_clock(monkeypatch, -60 * DAY_S)
    for _ in range(15):
        sign_release(site)
        move_clock(monkeypatch, 4 * DAY_S)
    monkeypatch.undo()
    updates = Updates(site)
    assert updates.poll() and not updates.problem
    assert len(contents(prepare_repository(site).folder)) == 7


def test_an_old_root_is_renewed_if_its_key_is_here_and_reported_if_not(site, tmp_path, monkeypatch):
    offline = quick_site(tmp_path / "offline")
    move_clock(monkeypatch, -9.5 * YEAR_S)
    prepare_repository(site)
    renew_keys(offline, by="me", new_root_key=tmp_path / "root.pem")
    monkeypatch.undo()
    for each in (site, offline):
        sign_release(each)
    assert prepare_repository(site).root().version == 2
    assert ["renew the signing root" in worklist([each])[0].reason for each in (site, offline)] == [
        False,
        True,
    ]


def test_keys_are_replaced_without_a_visit_and_the_old_ones_are_worthless(site, tmp_path):
    release(site, 1)
    Updates(site).poll()
    former = quick_site(tmp_path / "former")
    shutil.copytree(service_folder(site), service_folder(former))
    first, second = tmp_path / "first.pem", tmp_path / "second.pem"

    assert "offline" in run("spanpulse", "keys", site.path, "--new-root-key", first).stdout
    assert not list(service_folder(site).glob("keys/root*")) and first.stat().st_mode & 0o777 == 0o600
    assert "--root-key" in refusal("spanpulse", "keys", site.path, "--replace")
    renew_keys(site, by="me", root_key=first, new_online_key=True, new_root_key=second)
    with pytest.raises(InputError, match="not this structure's present root key"):
        renew_keys(site, by="me", root_key=first)
    with pytest.raises(InputError, match="exists already"):
        renew_keys(site, by="me", root_key=second, new_root_key=first)

    release(site, 2)
    updates = Updates(site)
    assert updates.poll() and in_use(site) == 2
    assert not updates.poll(release(former, 3).folder)
    assert "signed by 0/1" in updates.problem
    assert [entry.action for entry in read_ledger(site).log] == ["New root key", "New online and root key"]


def test_a_lost_online_key_is_replaced(site):
    next(prepare_repository(site).keyring.folder.glob("online*")).unlink()
    with pytest.raises(SpanpulseError, match="--replace"):
        sign_release(site)
    renew_keys(site, by="me", new_online_key=True)
    assert Updates(site).poll()


def test_a_damaged_repository_is_mended(site):
    sign_release(site)
    folder = prepare_repository(site).folder
    for path in (folder / "metadata/timestamp.json", *folder.glob("targets/*")):
        path.write_text("rot")
    sign_release(site)
    assert Updates(site).poll()


def test_a_newer_ledger_is_refused_and_left_alone(site):
    sign_release(site)
    (path := service_folder(site) / "ledger.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="upgrade Spanpulse"):
        sign_release(site)
    assert path.read_text() == '{"format_version": 3}'
