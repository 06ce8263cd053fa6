"""A structure with no gateway in the field: the server runs its agent."""

import time

import yaml

from spanpulse.settings.site import load_site
from spanpulse.times import HOUR_S
from support.commands import run
from support.gateway import write_site
from support.influx import free_port
from support.mosquitto import running_broker
from support.server import provisioned_server


def test_the_composed_agent_takes_messages_from_a_broker_to_the_servers_history(tmp_path):
    with running_broker(tmp_path / "site/broker") as broker:
        sensor = broker.sensor(topic="t", fields=[{"name": "tilt"}], patience="0.5s")
        site = write_site(
            tmp_path / "site", sensor | {"password_file": "broker/password"}, analysis={"window": "1s"}
        )
        broker.publish(("t", {"time": time.time() - HOUR_S, "tilt": 1.5}), retain=True)
        with provisioned_server(tmp_path / "server", site.path) as server:
            compose = yaml.safe_load((server.folder / "compose.yaml").read_text())
            agent = compose["services"][f"spanpulse-edge-{site.id}"]
            assert str(broker.folder / "password") in [volume["source"] for volume in agent["volumes"]]
            run(*agent["command"], "--windows", 1)
            (site.data_folder / "journal.sqlite").unlink()
            run("spanpulse", "export", site.path, "-o", tmp_path / "rows.csv", env=server.environment)
    assert ",1.5" in (tmp_path / "rows.csv").read_text()


def test_it_shares_the_port_of_gateways_in_the_field(tmp_path):
    sensor = {
        "name": "s",
        "driver": "mqtt",
        "url": "mqtt://127.0.0.1",
        "topic": "t",
        "fields": [{"name": "x"}],
    }
    here, port = write_site(tmp_path / "here", sensor), free_port()
    far = write_site(
        tmp_path / "far", structure={"name": "Far"}, server={"url": f"https://shm.example.org:{port}"}
    )
    run("spanpulse", "provision", here.path, far.path, "-o", tmp_path / "server")
    assert load_site(tmp_path / "server/gateways" / here.id).server.url == f"https://localhost:{port}"
    assert [path.name for path in tmp_path.glob("server/systemd/*edge*")] == [
        f"spanpulse-edge-{here.id}.service"
    ]
