"""What a gateway's credential can and cannot do through the real front."""

import json

import pytest
import urllib3

from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.settings.site import load_site
from support.server import provisioned_server

NAME = 'Pont "d\'Arc", 1; DROP'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("front") / f"{NAME} 100%"
    for structure_id in ("pont", "pont_2"):
        (folder / structure_id).mkdir(parents=True)
        (folder / structure_id / "site.toml").write_text(
            f'[structure]\nname = {json.dumps(NAME)}\nid = "{structure_id}"\n'
        )
    with provisioned_server(folder / "server", folder / "pont", folder / "pont_2") as running:
        yield running


@pytest.fixture(scope="module")
def ask(server):
    pool = urllib3.PoolManager(ca_certs=server.gateway_site("pont").with_name("authority.crt"))

    own = f"pont:{server.password('pont')}"

    def request(method, path, body=None, credential=own):
        headers = urllib3.make_headers(basic_auth=credential)
        return pool.request(method, server.url + path, body=body, headers=headers, retries=False)

    return request


def direct(server, username):
    return InfluxClient(Connection(server.influx_url, username, server.password(username)))


def test_a_gateway_writes_with_the_files_that_it_was_given(server):
    gateway = InfluxClient(Connection.of_gateway(load_site(server.gateway_site("pont"))))
    gateway.ping()
    gateway.write("pont", ["observation f1=1.5 1000000000"])
    assert direct(server, "spanpulse.grafana").rows("pont", "SELECT f1 FROM observation") == [
        {"time": 1000, "f1": 1.5}
    ]


@pytest.mark.parametrize(
    "method, path",
    [
        ("GET", "/query?db=pont&q=SELECT+*+FROM+observation"),
        ("POST", "/query?db=pont&q=DELETE+FROM+observation"),
        ("POST", "/write?db=pont_2"),
        ("POST", "/write?db=fleet"),
        ("POST", "/write?db=pont&db=pont_2"),
        ("POST", "/write"),
        ("GET", "/write?db=pont"),
        ("GET", "/updates/pont_2/metadata/1.root.json"),
        ("PUT", "/updates/pont/metadata/2.root.json"),
        ("GET", "/updates/pont/%2e%2e/pont_2/metadata/1.root.json"),
        ("GET", "/secrets/pont.password"),
        ("PUT", "/raw/pont_2/window.npz"),
        ("PUT", "/raw/pont/folder/window.npz"),
        ("GET", "/raw/pont/window.npz"),
        ("DELETE", "/raw/pont/window.npz"),
    ],
)
def test_a_gateway_cannot_read_delete_or_write_elsewhere(ask, method, path):
    assert ask(method, path, b"observation f1=2" if method != "GET" else None).status == 403


@pytest.mark.parametrize("credential", [None, "pont:wrong", "stranger:wrong"])
def test_nothing_is_done_without_the_password(ask, credential):
    assert ask("PUT", "/raw/pont/there.npz", b"1").status in (201, 204)
    for method, path in (
        ("POST", "/write?db=pont"),
        ("GET", "/updates/pont/metadata/1.root.json"),
        ("PUT", "/raw/pont/new.npz"),
        ("PUT", "/raw/pont/there.npz"),
    ):
        assert ask(method, path, b"x", credential).status == 401, path


def test_a_gateway_fetches_its_own_updates(server, ask):
    root = server.gateway_site("pont").with_name("pont.root.json").read_bytes()
    assert ask("GET", "/updates/pont/metadata/1.root.json").data == root
    assert ask("GET", "/updates/pont/metadata/2.root.json").status == 404


def test_a_raw_window_is_stored_once_and_never_replaced(server, ask):
    assert ask("PUT", "/raw/pont/window.npz", b"1" * 3_000_000).status == 201
    assert ask("PUT", "/raw/pont/window.npz", b"2" * 3_000_000).status == 204
    assert (server.folder / "raw/pont/window.npz").read_bytes() == b"1" * 3_000_000


def test_grafana_only_reads_and_history_is_kept_for_good(server):
    with pytest.raises(ServerError, match="403"):
        direct(server, "spanpulse.grafana").write("pont", ["observation f1=2"])
    admin = direct(server, "spanpulse.admin")
    assert [policy["duration"] for policy in admin.rows("pont", "SHOW RETENTION POLICIES")] == ["0s"]
    assert [policy["duration"] for policy in admin.rows("fleet", "SHOW RETENTION POLICIES")] == ["2160h0m0s"]


def test_no_password_is_logged(server):
    logs = "".join(path.read_text() for path in server.folder.glob("*.log"))
    passwords = [path.read_text() for path in server.folder.glob("secrets/*.password")]
    assert len(passwords) == 6
    assert logs and not any(password in logs for password in passwords)
