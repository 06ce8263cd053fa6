"""Time and peak memory of each command and public function, on three sizes of input.

Prints the table of docs/figures/timings.md. Run it on an idle machine; it takes about five minutes.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

SIZES = (0.1, 1, 10)
SEED = 90210
BASELINE = "--baseline ..2099-01-01"

# In this order, since some use what others write. {n} is the size, and {sites} as many site folders.
COMMANDS = [
    ("–", "spanpulse --help"),
    ("10 min × 11 channels, CSV", "spanpulse identify record.csv"),
    ("", "spanpulse identify record.csv --report out.html"),
    ("", "spanpulse compare record.csv record.csv"),
    ("", "spanpulse event record.csv"),
    ("30 such windows", "spanpulse track archive -o out.csv"),
    ("A year of hours × 8 modes", f"spanpulse train history.csv {BASELINE} -o bundle"),
    ("", "spanpulse assess history.csv --bundle bundle -o out.csv"),
    ("", "spanpulse assess history.csv --bundle bundle --report out.html"),
    ("", "spanpulse trends history.csv"),
    ("", "spanpulse calibrate beam.toml modes.csv"),
    ("10 daily runs to 2099", "spanpulse climate ../year.bundle {scenarios}"),
    ("–", "spanpulse init new --simulated"),
    ("30 windows", "spanpulse-edge run new --windows {windows}"),
    ("A year in the journal", "spanpulse export site -o out.csv"),
    ("", "spanpulse serve site --once"),
    ("", "spanpulse-edge update site"),
    ("", "spanpulse status site"),
    ("", "spanpulse report site -o out.html"),
    ("", "spanpulse publish site bundle"),
    ("", "spanpulse rollback site"),
    ("", "spanpulse rebaseline site --note repair"),
    ("", "spanpulse acknowledge site --note seen"),
    ("", "spanpulse keys site --replace"),
    ("", "spanpulse-edge status site"),
    ("", "spanpulse-edge check new"),
    ("20 sites", "spanpulse provision {sites} -o server"),
]
# What is set up beforehand, and the call that is timed
RECORD = "record = spanpulse.read_record('record.csv')"
TABLE = "table = spanpulse.read_table('history.csv')"
BEAM = """from pathlib import Path
from spanpulse_cloud.frame_file import read_frame_model
model, table = read_frame_model(Path('beam.toml')), spanpulse.read_table('modes.csv')"""
RUNS = """from pathlib import Path
from spanpulse_cloud.scenarios.files import read_scenarios
runs = [run for path in Path().glob('CH2018*') for run in read_scenarios(path)]
bundle = spanpulse.Bundle.load('../year.bundle')"""
FUNCTIONS = [
    ("", "spanpulse.read_record", "'record.csv'"),
    (RECORD, "spanpulse.identify", "record"),
    ("", "spanpulse.read_table", "'history.csv'"),
    (TABLE, "spanpulse_models.training.train", "table, spanpulse.Period()"),
    ("", "spanpulse.Bundle.load", "'bundle'"),
    (f"{TABLE}; bundle = spanpulse.Bundle.load('bundle')", "spanpulse.assess", "table, bundle"),
    (TABLE, "spanpulse_models.trends.analysis.find_trends", "table"),
    (
        "from pathlib import Path",
        "spanpulse_cloud.archive.tracking.track_archive",
        "[Path('archive')], Path('t.csv')",
    ),
    (BEAM, "spanpulse_models.calibration.analysis.calibrate", "model, table"),
    (RUNS, "spanpulse_models.climate.projection.project_climate", "bundle, runs"),
]


def write_inputs(folder, size):
    import numpy as np

    from spanpulse import Period
    from spanpulse.exchange.messages import JudgedObservation
    from spanpulse.incidents import Incident, IncidentKind, State
    from spanpulse.journal import FILE_NAME, Journal
    from spanpulse.settings.site import load_site
    from spanpulse.simulator import Bridge
    from spanpulse.writers import write_record, write_table
    from spanpulse_models.training import train
    from support.manual import write_beam, write_scenarios

    bridge = Bridge(seed=SEED)
    record = bridge.record(duration_s=600 * size)
    rows = np.column_stack([np.arange(len(record.samples)) / 100, record.samples])
    np.savetxt(
        folder / "record.csv", rows, "%.7g", ",", header=",".join(["time", *record.channels]), comments=""
    )
    for number in range(round(30 * size)):
        write_record(bridge.record(record.start_s + 3600 * number), folder / f"archive/{number}.npz")
    history = bridge.history(days=365 * size)
    write_table(history, folder / "history.csv")
    if size == 1:
        train(history, Period()).bundle.save(folder.parent / "year.bundle")

    write_beam(folder, history)
    write_scenarios(folder, round(10 * size))

    for name in ["site", *(f"fleet/{number}" for number in range(round(20 * size)))]:
        (folder / name).mkdir(parents=True)
        (folder / name / "site.toml").write_text(f'[structure]\nname = "{name}"\n[analysis]\nevery = "1h"\n')
    data, first_s = load_site(folder / "site").data_folder, history.time_s[0]
    data.mkdir()
    messages = [JudgedObservation(row.time_s, State.LEARNING, row.values) for row in history.observations()]
    fault = Incident("i1", IncidentKind.INSTRUMENT, first_s, first_s, ("a1",), "a1 is dead.")
    Journal(data / FILE_NAME, writable=True).commit([*messages, fault])


def time_command(folder, size, line):
    scenarios, sites = (" ".join(str(path) for path in folder.glob(kind)) for kind in ("CH2018*", "fleet/*"))
    program, *arguments = line.format(scenarios=scenarios, sites=sites, windows=round(30 * size)).split()
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [Path(sys.executable).with_name(program), *arguments], cwd=folder, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            print(f"{line} at {size}: {log.read()[-300:]}", file=sys.stderr)
            return None
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def time_function(folder, set_up, name, arguments):
    """Without the module's own import. The memory is the whole process's."""
    os.chdir(folder)
    scope = {}
    module = name.rpartition(".")[0].removesuffix(".Bundle")
    exec(f"import spanpulse, {module}\n{set_up}\n{name}", scope)
    start = time.perf_counter()
    try:
        exec(f"{name}({arguments})", scope)
    except scope["spanpulse"].InputError:
        return None
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *arguments):
    """In a new process, so that this one stays small: a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_row(name, usual, results):
    cells = [f"{found[0]:.2f} s, {found[1]:.0f} MB" if found else "refused" for found in results]
    growth = f"{results[2][0] / results[1][0]:.1f}" if all(results[1:]) else "–"
    print(f"| `{name}` | {usual} | {' | '.join(cells)} | {growth} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in SIZES}
        for size, folder in folders.items():
            folder.mkdir()
            apart(write_inputs, folder, size)
        print("| | Usual input | A tenth | Usual | Ten times | Time, ten times ÷ usual |")
        print("|---" * 6 + "|")
        for usual, line in COMMANDS:
            name = " ".join(line.split()[:2]) + " --report" * ("--report" in line)
            print_row(name, usual, [time_command(folder, size, line) for size, folder in folders.items()])
        for call in FUNCTIONS:
            print_row(
                f"{call[1].rpartition('.')[2].replace('load', 'Bundle.load')}()",
                "",
                [apart(time_function, folder, *call) for folder in folders.values()],
            )


if __name__ == "__main__":
    main()
