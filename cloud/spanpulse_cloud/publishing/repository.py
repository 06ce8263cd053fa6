"""A structure's TUF repository.

The root key names the online key, which signs everything else. Files other than ``timestamp.json`` are
never changed once written, and that one is replaced last, so a reader sees the old release or the new.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from securesystemslib.signer import CryptoSigner
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.messages import TrustedRoot
from spanpulse.exchange.orders import repository_folder, root_file, service_folder
from spanpulse.files import write_whole
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_cloud.publishing.keys import ONLINE, ROOT, Keyring, create_key, read_key

RELEASE_LIFE_S = 30 * DAY_S
RELEASE_RENEWAL_S = 27 * DAY_S
ROOT_LIFE_S = 10 * YEAR_S
ROOT_RENEWAL_S = YEAR_S
_MOST_LOST_ROOTS = 20
"""More changes of key than that since a backup is no restore, but a heartbeat that is wrong."""
_ONLINE_ROLES = (Targets.type, Snapshot.type, Timestamp.type)


def prepare_repository(site: Site) -> Repository:
    """Create the site's keys and first root if they are missing, and leave that root beside the site file."""
    repository = Repository(site)
    with repository.lock:
        if not repository.first_root.exists():
            repository.create()
        if not root_file(site).exists() and not (repository.folder / "metadata/timestamp.json").exists():
            write_whole(root_file(site), repository.first_root.read_bytes())
    return repository


class Repository:
    """Signatures expire by the wall clock, whatever the dates of the observations."""

    def __init__(self, site: Site) -> None:
        self.folder = repository_folder(site)
        self.keyring = Keyring(service_folder(site) / "keys")
        self.lock = FileLock(service_folder(site) / "repository.lock")
        self._metadata = self.folder / "metadata"
        self.first_root = self._metadata / "1.root.json"

    def create(self) -> None:
        root_key, root = self.keyring.create(ROOT), Root(expires=_after(ROOT_LIFE_S))
        _appoint(root, root_key, Root.type)
        _appoint(root, self.keyring.create(ONLINE), *_ONLINE_ROLES)
        self._write("1.root.json", _signed(root, root_key))

    def root(self) -> Root:
        version = 1
        while (self._metadata / f"{version + 1}.root.json").exists():
            version += 1
        return self._read(f"{version}.root.json").signed

    def root_key(self) -> CryptoSigner | None:
        """None if it has been taken offline."""
        return self.keyring.find(ROOT, self.root().roles[Root.type].keyids[0])

    def has_lost(self, trusted: TrustedRoot) -> bool:
        """Whether a gateway's root was made after the backup that this repository comes from."""
        root = self.root()
        own = TrustedRoot(root.version, root.roles[Root.type].keyids[0], root.roles[Targets.type].keyids[0])
        return trusted != own and 0 <= trusted.version - own.version <= _MOST_LOST_ROOTS

    def key_places(self) -> list[tuple[str, str, str]]:
        """The kind, id and file of each key in force."""
        roles, places = self.root().roles, []
        for kind, role, absent in ((ROOT, Root.type, "offline"), (ONLINE, Targets.type, "missing")):
            path = self.keyring.path(kind, roles[role].keyids[0])
            places.append((kind, roles[role].keyids[0][:16], str(path) if path.exists() else absent))
        return places

    def publish(self, files: Mapping[str, bytes]) -> bool:
        """Make these files the release, signed well ahead of now. False if that was already so."""
        with self.lock:
            if self.root().is_expired(_after(ROOT_RENEWAL_S)) and self.root_key():
                self.renew_root()
            listed = {name: TargetFile.from_data(name, content) for name, content in files.items()}
            for name, content in files.items():
                path = self.folder / "targets" / listed[name].get_prefixed_paths()[0]
                if not path.exists() or path.read_bytes() != content:
                    write_whole(path, content)
            if self._is_current(listed):
                return False
            self._sign_release(listed)
            return True

    def renew_root(
        self,
        *,
        root_key: Path | None = None,
        new_online_key: bool = False,
        new_root_key: Path | None = None,
        lost: TrustedRoot | None = None,
    ) -> None:
        """Sign the next root, which gateways accept because the present root key vouches for it.

        ``root_key`` is that key, if it is offline. A ``new_root_key`` is created at that path and not here.
        A gateway that trusts a ``lost`` root asks only for the version after that, signed by its root key.
        """
        with self.lock:
            root = self.root()
            retiring = {ROOT: root.roles[Root.type].keyids[0], ONLINE: root.roles[Targets.type].keyids[0]}
            signers = [self._present_root_key(root_key, retiring[ROOT])]
            if new_root_key:
                signers.append(_lost_key(new_root_key, lost) or create_key(new_root_key))
                _appoint(root, signers[-1], Root.type)
            if new_online_key:
                _appoint(root, self.keyring.create(ONLINE), *_ONLINE_ROLES)
            last = root.version + 1
            if lost and lost.root_key in (key.public_key.keyid for key in signers):
                last = max(last, lost.version + 1)
            root.expires = _after(ROOT_LIFE_S)
            while root.version < last:
                root.version += 1
                self._write(f"{root.version}.root.json", _signed(root, *signers))
            for kind, key_id in retiring.items():
                if key_id not in root.keys:
                    self.keyring.remove(kind, key_id)

    def _present_root_key(self, path: Path | None, key_id: str) -> CryptoSigner:
        key = read_key(path) if path else self.root_key()
        if key is None:
            raise InputError("The root key is offline; give its file with --root-key.")
        if key.public_key.keyid != key_id:
            raise InputError(f"{path} is not this structure's present root key, whose id is {key_id[:16]}.")
        return key

    def _is_current(self, listed: dict[str, TargetFile]) -> bool:
        try:
            timestamp = self._read("timestamp.json")
            self.root().verify_delegate(Timestamp.type, timestamp.signed_bytes, timestamp.signatures)
            self._read(f"{timestamp.signed.version}.snapshot.json")
            targets = self._read(f"{timestamp.signed.version}.targets.json").signed
        except (SpanpulseError, RepositoryError):
            return False
        return targets.targets == listed and not timestamp.signed.is_expired(_after(RELEASE_RENEWAL_S))

    def _sign_release(self, listed: dict[str, TargetFile]) -> None:
        key = self.keyring.find(ONLINE, self.root().roles[Targets.type].keyids[0])
        if key is None:
            raise SpanpulseError(
                f"The online key is not in {self.keyring.folder}; run `spanpulse keys --replace`."
            )
        earlier = sorted(int(path.name.split(".")[0]) for path in self._metadata.glob("*.targets.json"))
        version, expires = next_serial(max(earlier, default=0)), _after(RELEASE_LIFE_S)
        targets = _signed(Targets(version, expires=expires, targets=listed), key)
        self._write(f"{version}.targets.json", targets)
        snapshot = _signed(Snapshot(version, expires=expires, meta={"targets.json": MetaFile(version)}), key)
        self._write(f"{version}.snapshot.json", snapshot)
        timestamp = _signed(Timestamp(version, expires=expires, snapshot_meta=MetaFile(version)), key)
        self._write("timestamp.json", timestamp)
        self._prune(earlier[:-1], listed)

    def _prune(self, versions: list[int], listed: dict[str, TargetFile]) -> None:
        """Drop old releases. A gateway that is caught half way through one fetches the new one next time."""
        for version in versions:
            for role in (Snapshot.type, Targets.type):
                (self._metadata / f"{version}.{role}.json").unlink(missing_ok=True)
        in_use = {target.get_prefixed_paths()[0] for target in listed.values()}
        for path in (self.folder / "targets").iterdir():
            if path.name not in in_use:
                path.unlink()

    def _read(self, name: str) -> Metadata[Any]:
        try:
            return Metadata.from_bytes((self._metadata / name).read_bytes())
        except (OSError, RepositoryError) as error:
            raise SpanpulseError(f"{self._metadata / name} cannot be read: {error}") from error

    def _write(self, name: str, content: bytes) -> None:
        write_whole(self._metadata / name, content)


def next_serial(last: int) -> int:
    """Serials follow the clock in milliseconds, so that they still rise after a restore from a backup."""
    return max(last + 1, int(1000 * time.time()))


def _lost_key(path: Path, lost: TrustedRoot | None) -> CryptoSigner | None:
    """The key in this file, if it is the root key of the lost root."""
    if lost is None or not path.exists():
        return None
    key = read_key(path)
    return key if key.public_key.keyid == lost.root_key else None


def _appoint(root: Root, key: CryptoSigner, *roles: str) -> None:
    for role in roles:
        for key_id in list(root.roles[role].keyids):
            root.revoke_key(key_id, role)
        root.add_key(key.public_key, role)


def _signed(content: Root | Targets | Snapshot | Timestamp, *keys: CryptoSigner) -> bytes:
    metadata: Metadata[Any] = Metadata(content)
    for key in keys:
        metadata.sign(key, append=True)
    return metadata.to_bytes()


def _after(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(time.time() + seconds), UTC)
