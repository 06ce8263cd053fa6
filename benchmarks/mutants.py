"""Mutation testing with mutmut: makes one small wrong edit at a time, and sees whether a test fails.

python benchmarks/mutants.py verdict --sample 100 --seed 1
python benchmarks/mutants.py verdict --only '*.drift.*' --tests tests/shared/verdict/test_drift.py

It prints the edits that survived. mutmut wants all packages in one folder, so it works in build/mutants/.
It stops unless the tests really run the mutated copy. A process that a test starts runs the unmutated code.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

import tomli_w

PROJECT = Path(__file__).resolve().parents[1]

# By area: the files that are mutated, and the tests that should notice.
AREAS = {
    "verdict": (["spanpulse/verdict/*"], ["tests/shared/verdict"]),
    "tracking": (["spanpulse/tracking/*"], ["tests/shared/tracking"]),
    "journal": (
        ["spanpulse/journal/*", "spanpulse_edge/storage/journal.py"],
        ["tests/shared/journal", "tests/edge/storage/test_journal.py"],
    ),
    "upload": (["spanpulse_edge/upload/*"], ["tests/edge/upload"]),
    "updates": (
        ["spanpulse_edge/updates/*"],
        ["tests/edge/updates", "tests/edge/agent/test_remote_settings.py"],
    ),
}


def enter_workspace(area, tests):
    """Link the packages and the tests into one folder, with mutmut's settings, and go there."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]
    packages = [PROJECT / path for path in project["hatch"]["build"]["targets"]["wheel"]["packages"]]
    workspace = PROJECT / "build" / "mutants" / area
    (workspace / "src").mkdir(parents=True, exist_ok=True)
    os.chdir(workspace)
    shutil.rmtree("mutants/tests", ignore_errors=True)
    links = {Path("src", package.name): package for package in packages}
    for link, target in (links | {Path(name): PROJECT / name for name in ("tests", "docs")}).items():
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    settings = {
        "source_paths": [str(link) for link in links],
        "only_mutate": [f"src/{pattern}" for pattern in AREAS[area][0]],
        "also_copy": ["docs"],
        "disable_mutation_types": ["string.lower", "string.upper"],  # one edit of each string is enough
        "pytest_add_cli_args": ["-p", "no:cacheprovider", "-p", "no:xdist", "--assert=plain", "--tb=line"],
        "pytest_add_cli_args_test_selection": tests or AREAS[area][1],
        "pytest_add_cli_args_clean_run": ["--collect-only"],  # they have just passed, while being traced
        "use_git_change_detection": False,
    }
    tools = {"mutmut": settings, "pytest": project["pytest"]}
    Path("pyproject.toml").write_text(tomli_w.dumps({"tool": tools}))
    os.environ.setdefault("SPANPULSE_DATA", str(PROJECT.parent / "shared" / "data"))


def results():
    """The status of each mutant, by name."""
    from mutmut.__main__ import collect_source_file_mutation_data
    from mutmut.stats import status_by_exit_code

    mutants, _ = collect_source_file_mutation_data(mutant_names=[])
    return {name: status_by_exit_code[code] for _, name, code in mutants}


def chosen_mutants(pattern, sample, seed):
    from mutmut.__main__ import copy_src_dir, create_mutants

    copy_src_dir()
    create_mutants(max_children=1)
    names = sorted(name for name in results() if fnmatch(name, pattern))
    print(f"{len(names)} mutants match.", flush=True)
    return random.Random(seed).sample(names, min(sample or len(names), len(names)))


def report(names):
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    statuses = results()
    for name in sorted(names):
        if statuses[name] not in ("killed", "timeout"):
            lines = get_diff_for_mutant(name).splitlines()[2:]
            print(f"{statuses[name]}: {name}", *(line for line in lines if line[:1] in "+-"), sep="\n")
    print(dict(Counter(statuses[name] for name in names)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("area", choices=AREAS)
    parser.add_argument("--only", default="*", help="a pattern for the mutants' names")
    parser.add_argument("--sample", type=int, help="how many to draw at random; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tests", nargs="+", help="files to run in place of the area's tests")
    parser.add_argument("--jobs", default="1", help="how many mutants to run at once")
    options = parser.parse_args()
    enter_workspace(options.area, options.tests)
    names = chosen_mutants(options.only, options.sample, options.seed)
    mutmut = Path(sys.executable).with_name("mutmut")
    subprocess.run([mutmut, "run", "--max-children", options.jobs, *names], check=True)
    report(names)


if __name__ == "__main__":
    main()
