import json
import os
import subprocess
from datetime import UTC, datetime

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from spanpulse.settings.site import load_site
from spanpulse_provisioning.compose import compose_file
from spanpulse_provisioning.credentials import authority_certificate, server_certificate
from spanpulse_provisioning.deployment import Deployment
from spanpulse_provisioning.grafana.dashboards import dashboards
from spanpulse_provisioning.grafana.sources import data_sources
from support.commands import refusal, run

NAME = 'Pont "d\'Arc", 1; DROP $HOME'
REMOTE = """
[server]
url = "https://shm.example.org:9443"  # the office
[notifications]
urls = ["json://token-of-the-owner@localhost"]
"""


def write_site(folder, name, rest=""):
    folder.mkdir()
    (folder / "site.toml").write_text(f"[structure]\nname = {json.dumps(name)}\n{rest}")
    return folder / "site.toml"


@pytest.fixture(scope="module")
def provisioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set up 100%")
    sites = write_site(folder / 'Pont "d\'Arc"', NAME, REMOTE), write_site(folder / "box", "Box")
    arguments = (*sites, "-o", folder / "out", "--port", 9443)
    return folder / "out", arguments, run("spanpulse", "provision", *arguments)


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


def test_running_it_again_changes_nothing(provisioned):
    out, arguments, _ = provisioned
    before = snapshot(out.parent)
    assert "up to date" in run("spanpulse", "provision", *arguments).stdout
    assert snapshot(out.parent) == before


def test_secrets_are_for_their_owner_alone_and_never_shown(provisioned):
    out, _, done = provisioned
    secrets = [path.read_bytes() for path in out.glob("secrets/*.password")] + [b"PRIVATE KEY"]
    assert len(set(secrets)) == 7
    for path, (content, _) in snapshot(out.parent).items():
        if any(secret in content for secret in secrets):
            assert path.stat().st_mode & 0o077 == 0, path
    assert not any(secret.decode() in done.stdout + done.stderr for secret in secrets)


def test_a_gateway_gets_its_own_site_and_none_of_the_servers_secrets(provisioned):
    out, arguments, _ = provisioned
    remote, box = (load_site(out / "gateways" / load_site(path).id) for path in arguments[:2])
    assert (remote.structure.name, remote.server.url) == (NAME, "https://shm.example.org:9443")
    assert "token-of-the-owner" not in remote.path.read_text()
    assert box.server.url == "https://localhost:9443"
    assert box.data_folder == load_site(arguments[1]).data_folder


def test_systemd_accepts_the_units_and_finds_them_hardened(provisioned):
    units = sorted(provisioned[0].rglob("*.service"))
    assert len(units) == 6
    for unit in units:
        verify = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
        complaints = subprocess.run(verify, capture_output=True, text=True).stderr.splitlines()
        assert [
            line for line in complaints if "/opt/spanpulse/bin/spanpulse-edge is not executable" not in line
        ] == []
        subprocess.run(
            ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit],
            check=True,
            capture_output=True,
        )


def test_the_scripts_are_valid_shell(provisioned):
    for script in [*provisioned[0].rglob("*.sh"), provisioned[0] / "service.env"]:
        subprocess.run(["sh", "-n", script], check=True)


def test_names_stay_text_in_grafana_and_compose(provisioned):
    out, arguments, _ = provisioned
    sources = yaml.safe_load((out / "grafana/datasources/spanpulse.yaml").read_text())["datasources"]
    assert f"{NAME.replace('$', '$$')} [{load_site(arguments[0]).id}]" in [
        source["name"] for source in sources
    ]
    services = yaml.safe_load((out / "compose.yaml").read_text())["services"]
    assert str(arguments[0]) in services["serve"]["command"]


def test_leaving_a_site_out_does_not_lock_its_gateway_out(provisioned):
    _, arguments, _ = provisioned
    assert "would be locked out" in refusal("spanpulse", "provision", *arguments[1:])


@pytest.mark.parametrize(
    "other, cause",
    [
        ('[server]\nurl = "http://shm.example.org"', "speaks TLS"),
        ('[server]\nurl = "https://shm.example.org"', "one port"),
        ('[server]\nurl = "https://localhost:8443"\ndatabase = "fleet"', "used twice"),
        ('[server]\nurl = "https://localhost:8443"\nusername = "a; b"', "only letters"),
    ],
)
def test_sites_that_cannot_share_a_server_are_refused_before_anything_is_written(tmp_path, other, cause):
    sites = write_site(tmp_path / "a", "A"), write_site(tmp_path / "b", "B", other)
    assert cause in refusal("spanpulse", "provision", *sites, "-o", tmp_path / "out")
    assert len(snapshot(tmp_path)) == 2


def test_a_plain_site_is_provisioned_and_told_what_it_lacks(tmp_path):
    run("spanpulse", "init", tmp_path / "plain")
    assert (
        "no [[sensors]]" in run("spanpulse", "provision", tmp_path / "plain", "-o", tmp_path / "out").stderr
    )
    [start] = [
        line for line in (tmp_path / "out/install.sh").read_text().splitlines() if "--no-block" in line
    ]
    assert f"spanpulse-edge-{load_site(tmp_path / 'plain').id}" in start


def test_a_gateway_that_moves_off_the_box_leaves_no_unit_there(tmp_path):
    site, out = write_site(tmp_path / "a", "A", 'id = "a"\n'), tmp_path / "out"
    run("spanpulse", "provision", site, "-o", out)
    assert (out / "systemd/spanpulse-edge-a.service").exists()
    site.write_text(site.read_text() + '[server]\nurl = "https://shm.example.org"')
    run("spanpulse", "provision", site, "-o", out)
    assert list(out.rglob("spanpulse-edge*")) == [out / "gateways/a/spanpulse-edge.service"]


def deployment_of(folder, rest):
    return Deployment((load_site(write_site(folder / "a", "A", rest)),), folder, "someone", folder)


def test_compose_can_take_port_443_and_read_the_notification_addresses(tmp_path):
    rest = f'[server]\nurl = "https://shm.example.org"\n[notifications]\nurls_file = "{tmp_path}/urls"'
    if os.geteuid() == 0:
        os.chown(tmp_path, 1000, 1000)
    services = compose_file(deployment_of(tmp_path, rest))["services"]
    assert services["front"]["user"] == "0:0" != services["serve"]["user"]
    assert str(tmp_path / "urls") in [volume["source"] for volume in services["serve"]["volumes"]]


@pytest.mark.parametrize("lost", ["nginx/front.key", "secrets/authority.*"])
def test_the_fronts_certificate_follows_a_replaced_key(tmp_path, lost):
    deployment = deployment_of(tmp_path, "")
    authority_certificate(deployment), server_certificate(deployment)
    for path in list(tmp_path.glob(lost)):
        path.unlink()
    front = x509.load_pem_x509_certificate(server_certificate(deployment))
    front.verify_directly_issued_by(x509.load_pem_x509_certificate(authority_certificate(deployment)))
    key = load_pem_private_key((tmp_path / "nginx/front.key").read_bytes(), None)
    assert front.public_key() == key.public_key()


@pytest.mark.parametrize("first_end", [None, datetime(2036, 1, 1, tzinfo=UTC)])
def test_gateways_still_trust_the_front_a_century_later(tmp_path, monkeypatch, first_end):
    """Also if its certificate had an end date, as those of version 0.1.0 have."""
    deployment = deployment_of(tmp_path, "")
    authority_certificate(deployment)
    if first_end:
        with monkeypatch.context() as patch:
            patch.setattr("spanpulse_provisioning.credentials._VALID_UNTIL", first_end)
            server_certificate(deployment)
    assert server_certificate(deployment) == server_certificate(deployment)
    then = f"{datetime(2130, 1, 1, tzinfo=UTC).timestamp():.0f}"
    verify = ["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-attime", then]
    subprocess.run([*verify, "-CAfile", "secrets/authority.crt", "nginx/front.crt"], cwd=tmp_path, check=True)


def test_the_fleets_links_name_a_data_source_however_long_the_name(tmp_path):
    deployment = deployment_of(tmp_path, f'id = "{"viaduct_" * 6}"')
    uid = data_sources(deployment)["datasources"][1]["uid"]
    overrides = dashboards(deployment.sites)["fleet"]["panels"][0]["fieldConfig"]["overrides"]
    [[mapping]] = [each["properties"][0]["value"] for each in overrides if each["matcher"]["options"] == "id"]
    assert mapping["options"]["viaduct_" * 6]["text"] == uid and len(uid) <= 40


def test_the_agent_may_open_each_device_that_its_site_names(tmp_path):
    sensor = '[[sensors]]\nname = "t"\ndriver = "witmotion-stream"\nport = "/dev/serial/by-id/usb-100%"\n'
    run("spanpulse", "provision", write_site(tmp_path / "a", "A", sensor), "-o", tmp_path / "out")
    [unit] = tmp_path.glob("out/systemd/spanpulse-edge-*")
    assert 'DeviceAllow="/dev/serial/by-id/usb-100%%" rw' in unit.read_text().splitlines()


def test_each_of_composes_images_has_a_version(provisioned):
    services = yaml.safe_load((provisioned[0] / "compose.yaml").read_text())["services"].values()
    tags = [service["image"].partition(":")[2] for service in services if "image" in service]
    assert len(tags) == 3 and all(tag[:1].isdigit() for tag in tags)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's file")
def test_a_file_that_root_rewrites_keeps_its_owner(tmp_path):
    arguments = write_site(tmp_path / "a", "A", 'id = "a"'), "-o", tmp_path / "out"
    run("spanpulse", "provision", *arguments)
    os.chown(passwords := tmp_path / "out/nginx/gateways.password", 1234, 1234)
    before = passwords.read_text()
    (tmp_path / "out/secrets/a.password").unlink()
    run("spanpulse", "provision", *arguments)
    assert passwords.read_text() != before and passwords.stat().st_uid == 1234
