from dataclasses import replace

import pytest

from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.readers import read_record
from spanpulse.settings.site import load_site
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.upload import server_problem
from support.gateway import write_site
from support.server import provisioned_server


def test_an_incident_and_its_raw_windows_reach_the_server_over_tls(tmp_path):
    limits = [{"channel": "sim_temperature", "high": -40}]
    written = write_site(tmp_path / "site", alarms={"limits": limits})
    with provisioned_server(tmp_path / "server", written.path) as server:
        site = load_site(server.gateway_site(written.id))
        assert server_problem(site) == ""
        Agent(site).run(windows=4)
        reader = Connection(server.influx_url, "spanpulse.service", server.password("spanpulse.service"))
        assert InfluxClient(reader).rows(site.id, "SELECT kind FROM incident")[0]["kind"] == "structure"
        with pytest.raises(ServerError, match="certificate verify failed"):
            InfluxClient(replace(Connection.of_gateway(site), ca_file=None)).ping()
    sent = sorted(site.data_folder.glob("raw/uploaded/*"))
    received = sorted(path for path in server.folder.rglob("structure-*.npz") if path not in sent)
    assert [path.read_bytes() for path in received] == [path.read_bytes() for path in sent]
    assert [read_record(path).duration_s for path in received] == [600] * 4
