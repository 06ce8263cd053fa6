"""A bundle's file: a ZIP archive of ``manifest.json`` and a ``NAME.onnx`` for each graph."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping

from pydantic import ValidationError

from spanpulse.bundle.manifest import FORMAT_VERSION, Manifest
from spanpulse.bundle.migration import migrated
from spanpulse.errors import InputError

MAX_BYTES = 128 * 2**20

_MANIFEST = "manifest.json"
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    OSError,
    RuntimeError,
)


def pack(manifest: Manifest, graphs: Mapping[str, bytes]) -> bytes:
    """Equal bundles give equal bytes."""
    members = {_MANIFEST: manifest.model_dump_json().encode()}
    members |= {f"{name}.onnx": graphs[name] for name in sorted(graphs)}
    if sum(map(len, members.values())) > MAX_BYTES:
        raise InputError(f"The bundle would pass its limit of {MAX_BYTES >> 20} MB; train fewer targets.")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def unpack(content: bytes, source: str) -> tuple[Manifest, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{source} expands past a bundle's limit of {MAX_BYTES >> 20} MB.")
            manifest = _parse(_read(archive, _MANIFEST), source)
            names = (*manifest.views, *manifest.proxies)
            return manifest, {name: _read(archive, f"{name}.onnx") for name in names}
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{source} is damaged, or is not a bundle: {error}.") from error


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive states, whatever the member really expands to."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{name} has an unknown compression")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _parse(text: bytes, source: str) -> Manifest:
    fields = json.loads(text)
    found = fields["format_version"]
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {found}, and this Spanpulse reads version {FORMAT_VERSION}; "
            "install a newer Spanpulse."
        )
    try:
        return Manifest.model_validate(migrated(fields))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("manifest", *first["loc"])))
        raise InputError(f"{source} is damaged: {place}: {first['msg']}.") from error
