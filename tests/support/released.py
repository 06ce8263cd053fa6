"""Version 0.1.0, from git. The scripts in ``tests/upgrade/released`` run under its code."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

RELEASED = "b18754f"
PROJECT = Path(__file__).parents[2]
SCRIPTS = PROJECT / "tests/upgrade/released"
_PACKAGES = ("shared", "edge", "models", "provisioning", "cloud")


@dataclass(frozen=True)
class ReleasedVersion:
    folder: Path

    def python(self, *arguments, cwd):
        packages = os.pathsep.join(str(self.folder / name) for name in _PACKAGES)
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, cwd=cwd, env=os.environ | {"PYTHONPATH": packages}, check=True)

    def run(self, script, folder, *arguments):
        """Each script leaves in ``found.json`` what the released code itself reads from its files."""
        self.python(SCRIPTS / script, *arguments, cwd=folder)
        return json.loads((folder / "found.json").read_text())


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    if subprocess.run(["git", "archive", "-o", folder / "all.tar", RELEASED], cwd=PROJECT).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this copy lacks the commit {RELEASED}")
    subprocess.run(["tar", "-xf", "all.tar"], cwd=folder, check=True)
    return ReleasedVersion(folder)


def losses(old, new, place=""):
    """Where ``new`` lacks or alters something of the JSON document ``old``. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        missing = [f"{place}.{key} is missing" for key in old if key not in new]
        pairs = {key: (old[key], new[key]) for key in old if key in new}
    elif isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        missing, pairs = [], dict(enumerate(zip(old, new, strict=True)))
    else:
        return [] if old == new else [f"{place} was {old!r}, and is {new!r}"[:300]]
    return missing + [loss for key, pair in pairs.items() for loss in losses(*pair, f"{place}.{key}")]
