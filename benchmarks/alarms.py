"""False pages and delays of the verdict with its defaults: on real records first, then on simulated ones.

python benchmarks/alarms.py                              every case
python benchmarks/alarms.py real --few --details         a quick look, with each false page and miss
python benchmarks/alarms.py added --without bridge-lgy   leave a structure out while choosing a constant
python benchmarks/alarms.py added --only bridge-lgy      and then measure on it
"""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import alarms_real
import alarms_simulated

GROUPS = {"real": alarms_real.CASES, "simulated": alarms_simulated.CASES}
CASES = {case.__name__: case for group in GROUPS.values() for case in group}
FEW_SHARE = 0.15


@dataclass(frozen=True)
class Options:
    cases: list[str]
    few: bool
    only: list[str]
    without: list[str]
    details: bool
    papers: bool
    first_seed: int

    def includes(self, record):
        return record.name not in self.without and (not self.only or record.name in self.only)

    def seeds(self, first, count):
        first += self.first_seed
        return range(first, first + (max(2, round(FEW_SHARE * count)) if self.few else count))


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*GROUPS, *CASES]))
    parser.add_argument("--few", action="store_true", help="one baseline of each length, and few seeds")
    parser.add_argument("--only", nargs="+", default=[], metavar="RECORD", help="these real records only")
    parser.add_argument("--without", nargs="+", default=[], metavar="RECORD", help="all but these")
    parser.add_argument("--details", action="store_true", help="list each false page and each miss")
    parser.add_argument("--papers", action="store_true", help="the papers' rules too, on three runs a case")
    parser.add_argument("--first-seed", type=int, default=0, help="other structures, and other added changes")
    options = Options(**vars(parser.parse_args()))
    if unknown := set(options.cases) - {*GROUPS, *CASES}:
        parser.error(f"there is no case {min(unknown)!r}")
    return options


def main():
    options = read_options()
    for name in options.cases or GROUPS:
        for case in GROUPS.get(name) or [CASES[name]]:
            started_s = time.process_time()
            for result in case(options):
                print(f"{result.case} [{result.target}]: {result.ours}")
                for part, figure in (result.parts | result.papers).items():
                    print(f"    {part:17} {figure}")
                for detail in result.details if options.details else ():
                    print(f"      ! {detail}")
            print(f"({case.__name__}: {time.process_time() - started_s:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()
