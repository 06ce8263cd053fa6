"""The time of the verdict: for years at once, for one new row, and through ``spanpulse assess``.

python benchmarks/verdict_speed.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from spanpulse.journal import Memory
from spanpulse.journal.entries import encode
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import START_S, Bridge, Damage
from spanpulse.terminal import print_table
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse.writers import write_table
from spanpulse_models.training import train


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def command(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([Path(sys.executable).with_name("spanpulse"), *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(tiltmeters, folder):
    bridge = Bridge(tiltmeters=tiltmeters, damage=(Damage(START_S + 4 * YEAR_S, {1: 0.02}),))
    table = bridge.history(days=10 * 365)
    bundle = train(table, Period(end_s=START_S + YEAR_S)).bundle
    year, five = table.rows(slice(8760)), table.rows(slice(5 * 8760))
    write_table(five, folder / "five.csv")
    bundle.save(folder / "bundle")
    judge = Judge(bundle, AlarmSettings())
    one_year = seconds(lambda: judge.judge(year))
    rows = [table.rows(slice(row, row + 1)) for row in range(8760, 8960)]
    one_row = seconds(lambda: [judge.judge(row).verdicts() for row in rows]) / len(rows)
    arguments = "assess", folder / "five.csv", "--bundle", folder / "bundle", "--json"
    return [
        len(bundle.manifest.targets),
        f"{1000 * one_row:.1f} ms",
        f"{one_year:.2f} s",
        f"{seconds(lambda: assess(table, bundle)) / one_year:.1f} ×",
        f"{command(*arguments):.1f} s",
        f"{command(*arguments, '-o', folder / 'rows.csv'):.1f} s",
        f"{len(encode(Memory('verdict', judge.memory()))) / 1000:.0f} kB",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(tiltmeters, Path(folder)) for tiltmeters in (0, 7)]
    print_table(
        ["Targets", "A row", "A year", "Ten years", "assess, five years", "with -o", "Checkpoint"], rows
    )
