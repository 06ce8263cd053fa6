"""One contract for both kinds of history: what the gateway said is what is read back."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanpulse.errors import InputError
from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation, SensorReport, VerdictReport
from spanpulse.history import LatestState, open_history
from spanpulse.history.export import export_history
from spanpulse.history.influx import InfluxHistory
from spanpulse.incidents import Detectable, IncidentKind, NotJudged, State, Trend
from spanpulse.influx import Connection, schema
from spanpulse.influx.client import InfluxClient, ServerError, shared_client
from spanpulse.influx.points import to_lines
from spanpulse.influx.text import identifier, literal
from spanpulse.observation import Fault
from spanpulse.readers import read_table
from spanpulse.simulator import START_S
from spanpulse.times import Period
from support.gateway import fill_journal, incident, observations, server_section, write_site

AWKWARD = [
    'Pont "d\'Arc", 1; DROP',
    "a=b c",
    "ends\\",
    "two\nlines",
    "100 %41",
    "time",
    "level",
    "_field",
    "é橋",
]


@pytest.fixture(params=["journal", "influx"])
def history_of(request, tmp_path):
    def from_journal(messages):
        site = write_site(tmp_path)
        if messages:
            fill_journal(site.data_folder, messages)
        return open_history(site)

    def from_influx(messages):
        site = write_site(tmp_path, server=server_section(request.getfixturevalue("influx")))
        lines = [line for message in messages for line in to_lines(message)]
        InfluxClient(Connection.of_gateway(site)).write(site.database, lines)
        return open_history(site)

    return from_journal if request.param == "journal" else from_influx


@pytest.fixture
def client(influx):
    return shared_client(Connection(influx.url, influx.username, influx.password))


def test_a_new_site_has_an_empty_history(history_of):
    history = history_of([])
    assert (len(history.table()), history.incidents(), history.events()) == (0, [], [])
    assert (history.times(), history.latest_state(), history.latest_heartbeat()) == (None, None, None)


def test_a_sample_has_the_first_values_of_each_part_of_the_period(history_of):
    rows = observations(1000, columns=3)
    rows[110] = replace(rows[110], faults={"f2": Fault.FROZEN})
    history, period = history_of(rows), Period(rows[100].time_s, rows[600].time_s)
    table = history.sample(period, ["f2", "f2_fault", "absent"], 50)
    assert table.time_s.tolist() == [row.time_s for row in rows[100:601:10]]
    assert table.column("f2").tolist() == [row.values["f2"] for row in rows[100:601:10]]
    assert list(table.numbers) == ["f2"] and table.text("f2_fault")[:3].tolist() == ["", "frozen", ""]
    assert len(history.sample(period, ["f2"], 5000)) == 501
    assert len(history.sample(Period(0, 1000), ["f2"], 50)) == 0


def test_observations_come_back_exactly_across_pieces(history_of):
    rows = observations(2500, columns=2) + observations(2000, columns=11, first=2500)
    table = history_of(rows).table()
    assert list(table.numbers) == [*(f"f{number}" for number in range(1, 12)), "bundle_version"]
    assert table.time_s.tolist() == [row.time_s for row in rows]
    np.testing.assert_array_equal(table.column("f11"), [row.values.get("f11", np.nan) for row in rows])
    assert set(table.text("state")) == {"normal"}


def test_a_period_includes_both_ends_and_columns_can_be_chosen(history_of):
    rows = [replace(row, time_s=row.time_s + 0.123) for row in observations(10)]
    table = history_of(rows).table(Period(rows[2].time_s, rows[5].time_s), ["f2", "absent"])
    assert table.time_s.tolist() == [row.time_s for row in rows[2:6]]
    assert (list(table.numbers), list(table.texts)) == (["f2"], ["state"])


def test_faults_units_and_a_window_with_nothing_in_it(history_of):
    dead = JudgedObservation(START_S + 6000, State.INSTRUMENT, {}, {"a1": Fault.DEAD}, None, "unsynchronised")
    warm = JudgedObservation(START_S, State.NORMAL, {"f1": 2, "air": 21.5}, {}, 3)
    history = history_of([warm, dead, Heartbeat(START_S, units={"air": "°C"})])
    table = history.table()
    assert {name: list(texts) for name, texts in table.texts.items()} == {
        "state": ["normal", "instrument"],
        "a1_fault": ["", "dead"],
        "dating": ["", "unsynchronised"],
    }
    assert table.units == {"f1": "Hz", "air": "°C"}
    assert history.latest_state() == LatestState(dead.time_s, State.INSTRUMENT, None)
    assert history.times() == Period(warm.time_s, dead.time_s)


def test_an_incident_is_read_as_last_revised(history_of):
    first, other = incident(size=-0.1), incident(id="I1")
    revised = replace(first, size=None, closed_s=START_S + 60)
    assert set(history_of([first, other, revised]).incidents()) == {revised, other}


def test_a_notice_is_never_among_the_incidents(history_of):
    raised, noticed = incident(), incident(id="N1", kind=IncidentKind.NOTICE)
    closed = replace(noticed, closed_s=START_S + 60)
    history = history_of([raised, noticed, closed])
    assert (history.incidents(), history.notices()) == ([raised], [closed])
    assert history.latest_report() is None


def test_the_latest_report_says_what_is_not_judged_and_detectable(history_of):
    report = VerdictReport(
        START_S + 600,
        3,
        tuple(NotJudged(name, "it is frozen") for name in AWKWARD),
        {name: Detectable(0.02, 0.01) for name in AWKWARD},
        tuple(Trend(name, 0.3, 0.04, 0.2, limit=0.5, limit_s=START_S + 3e7) for name in AWKWARD),
    )
    assert history_of([VerdictReport(START_S), report]).latest_report() == report


def test_names_stay_text(history_of):
    values = {name: float(number) for number, name in enumerate(AWKWARD)}
    sensors = {name: SensorReport(name, 99.5) for name in AWKWARD}
    beat = Heartbeat(START_S, sensors=sensors, problems=tuple(AWKWARD))
    raised, event = (
        incident(channels=tuple(AWKWARD), evidence=" ".join(AWKWARD)),
        EventReport(START_S, values),
    )
    history = history_of([JudgedObservation(START_S, State.NORMAL, values), beat, raised, event])
    for table in (history.table(), history.table(columns=AWKWARD)):
        assert {name: column[0] for name, column in table.numbers.items()} == values
    assert (history.latest_heartbeat(), history.incidents(), history.events()) == (beat, [raised], [event])


def test_any_name_survives_influxdb(influx, client):
    database, times = influx.new_database(), iter(range(10_000))

    @given(st.text(st.sampled_from("\\\"', =%\n\t#0Aaé$:/"), min_size=1, max_size=6))
    def check(name):
        time_s = START_S + next(times)
        raised = incident(time_s, id=name, evidence=name)
        client.write(
            database, [*to_lines(JudgedObservation(time_s, State.NORMAL, {name: 1})), *to_lines(raised)]
        )
        history, period = InfluxHistory(client, database), Period(time_s, time_s)
        assert list(history.table(period, [name]).numbers) == list(history.table(period).numbers) == [name]
        assert history.incidents(period) == [raised]

    check()


def test_quoted_names_are_names_in_influxql(influx, client):
    name, database = AWKWARD[0], influx.new_database()
    client.write(
        database, to_lines(schema.StructureSummary(START_S, "s_1", name, schema.SILENT, last_seen_s=5))
    )
    (row,) = client.rows(database, f"SELECT * FROM structure WHERE {identifier('name')} = {literal(name)}")
    assert (row["id"], row["level"], row["last_seen_s"]) == ("s_1", 4, 5.0)


def test_a_field_keeps_its_type_whatever_number_it_is_given():
    (line,) = to_lines(Heartbeat(START_S, uptime_s=3, backlog=np.int64(2)))
    assert "uptime_s=3 " in line
    assert "backlog=2i," in line


def test_a_missing_database_is_an_error_and_not_an_empty_history(client):
    with pytest.raises(ServerError, match="database not found"):
        InfluxHistory(client, "absent").table()


def test_points_of_the_first_schema_are_read_with_later_ones(influx, client):
    database, (row,) = influx.new_database(), observations(1, columns=1)
    client.write(database, ['observation f1=2.5,state="normal",schema_version=1i 1000000000', *to_lines(row)])
    history = InfluxHistory(client, database)
    assert history.table().column("f1").tolist() == [2.5, row.values["f1"]]
    assert (history.notices(), history.latest_report()) == ([], None)


def test_a_newer_schema_is_refused(influx, client):
    database = influx.new_database()
    client.write(database, ['observation state="normal",schema_version=3i 1'])
    for read in (InfluxHistory.table, InfluxHistory.latest_state):
        with pytest.raises(InputError, match="upgrade Spanpulse"):
            read(InfluxHistory(client, database))


def test_an_export_reads_back_as_the_history(history_of, tmp_path):
    history = history_of(observations(2100, columns=2) + observations(5, columns=3, first=2100))
    assert export_history(history, tmp_path / "out.csv") == 2105
    exported, table = read_table(tmp_path / "out.csv"), history.table()
    np.testing.assert_array_equal(exported.time_s, table.time_s)
    np.testing.assert_allclose(exported.matrix(["f1", "f3"]), table.matrix(["f1", "f3"]), rtol=1e-12)
    with pytest.raises(InputError, match="the history runs from 2024-01-01"):
        export_history(history, tmp_path / "none.csv", Period(0, 1))
