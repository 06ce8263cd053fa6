"""The new environment before it is used, and the old one with its stored files until the new has started."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from spanpulse_provisioning.upgrade.programs import UpgradeError, run


class Versions:
    """They are kept beside the environment, so that exchanging them is a matter of renaming."""

    def __init__(self, environment: Path) -> None:
        self._environment = environment.resolve()
        self.folder = self._environment.with_name(f"{self._environment.name}.upgrade")
        self._new, self._old, self._copies = (self.folder / name for name in ("new", "old", "stored"))
        self._list = self.folder / "stored.json"
        self._rejected = self.folder / "rejected"

    @property
    def can_go_back(self) -> bool:
        return self._list.exists()

    @property
    def is_going_back(self) -> bool:
        """The files in place may then be half restored, and only the saved ones are whole."""
        return self.can_go_back and self._rejected.exists()

    def build(self, *pip_arguments: str) -> None:
        """Install into a copy, which keeps the extras and others' drivers.

        Hard links will do for the copy, since pip replaces files and never writes into them.
        """
        if not (self._environment / "pyvenv.cfg").exists():
            raise UpgradeError(f"{self._environment} is not a virtual environment.")
        self.discard()
        self.folder.mkdir(mode=0o700)
        run("cp", "--archive", "--link", self._environment, self._new)
        run(self._new / "bin/python", "-m", "pip", "install", *pip_arguments)
        # pip has written the copy's path into the first line of each new command.
        built_at, used_at = os.fsencode(self._new), os.fsencode(self._environment)
        for script in (self._new / "bin").iterdir():
            if script.is_file() and not script.is_symlink() and built_at in (text := script.read_bytes()):
                script.write_bytes(text.replace(built_at, used_at))
        os.sync()

    def switch(self, stored: Iterable[Path]) -> None:
        """Save the stored files, which nothing may be using, and put the new environment in place."""
        paths = [str(path) for path in stored]
        self._copies.mkdir()
        for number, path in enumerate(paths):
            run("cp", "--archive", "-H", path, self._copies / str(number))
        (listed := self.folder / "stored.part").write_text(json.dumps(paths))
        os.sync()
        listed.rename(self._list)
        self._environment.rename(self._old)
        self._new.rename(self._environment)
        os.sync()

    def set_aside(self, stored: Iterable[Path]) -> Path:
        """Copy these files, with their whole paths, into a new folder that nothing here deletes."""
        prefix = f"{self._environment.name}.set-aside-"
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._environment.parent))
        for path in map(Path.resolve, stored):
            copy = folder / path.relative_to(path.anchor)
            copy.parent.mkdir(parents=True, exist_ok=True)
            run("cp", "--archive", "--no-target-directory", path, copy)
        os.sync()
        return folder

    def go_back(self, stored: Iterable[Path]) -> None:
        """Put the saved files and the old environment in place of the present ones. It may be run again."""
        if not self._old.exists():
            return
        self._rejected.touch()
        os.sync()
        saved = [Path(path) for path in json.loads(self._list.read_text())]
        for path in set(stored) - set(saved):
            _remove(path)
        for number, path in enumerate(saved):
            _remove(path.resolve())
            run("cp", "--archive", self._copies / str(number), path.resolve())
        os.sync()
        _remove(self._environment)
        self._old.rename(self._environment)
        os.sync()

    def discard(self) -> None:
        self._list.unlink(missing_ok=True)
        _remove(self.folder)
        os.sync()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
