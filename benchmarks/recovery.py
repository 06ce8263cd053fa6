"""What it costs to keep gateway and server in agreement, after one year and after ten, in a real InfluxDB.

python benchmarks/recovery.py     about two minutes
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.exchange.messages import Heartbeat, JournalReport
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.journal import Journal
from spanpulse_cloud.fleet import read_status
from spanpulse_cloud.service.recovery import reconcile
from support.gateway import fill_journal, observations, server_section, write_site
from support.influx import running_influx

ROWS_A_YEAR = 52_560
_BATCH = 5000


def clock_ms(action):
    """By the clock, since most of the work is InfluxDB's."""
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def measure(folder, influx, years):
    influx.query(f"CREATE DATABASE {folder.name} WITH SHARD DURATION 52w")
    site = write_site(folder, server=server_section(influx, folder.name))
    client, rows = shared_client(Connection.of_reader(site)), observations(years * ROWS_A_YEAR, columns=2)
    for start in range(0, len(rows), _BATCH):
        client.write(site.database, [line for row in rows[start : start + _BATCH] for line in to_lines(row)])
    with closing(Journal(fill_journal(folder, rows), writable=True)) as journal:
        journal.mark_sent(range(1, len(rows) + 1))
        gateway_ms, report = clock_ms(lambda: journal.delivered(0)), JournalReport("id", journal.delivered(0))

    def pass_ms(new_heartbeat):
        if new_heartbeat:
            client.write(site.database, to_lines(Heartbeat(time.time(), journal=report)))
        status = read_status(site)
        return clock_ms(lambda: reconcile(status, ()))

    pass_ms(new_heartbeat=True)
    return gateway_ms, *(min(pass_ms(new) for _ in range(5)) for new in (True, False))


def main():
    with tempfile.TemporaryDirectory() as name, running_influx(Path(name) / "influx") as influx:
        print(
            "Years | Gateway, a heartbeat (ms) | Server, after a heartbeat (ms) | Server, other passes (ms)"
        )
        for years in (1, 10):
            figures = measure(Path(name) / f"years_{years}", influx, years)
            print(years, *(f"{one:.0f}" for one in figures), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
