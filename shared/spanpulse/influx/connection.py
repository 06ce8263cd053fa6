"""Where a server is, and the credential for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.settings.site import Site


@dataclass(frozen=True)
class Connection:
    url: str
    username: str = ""
    password: str = field(default="", repr=False)
    ca_file: Path | None = None

    @classmethod
    def of_gateway(cls, site: Site) -> Connection | None:
        """The site's ``[server]``, if it has one."""
        server = site.server
        if server is None:
            return None
        password = server.password.get_secret_value() if server.password else ""
        return cls(
            server.url,
            server.username or site.id,
            read_password(site.resolve(server.password_file)) if server.password_file else password,
            certificate_file(site.resolve(server.ca_file)) if server.ca_file else None,
        )

    @classmethod
    def of_environment(cls) -> Connection | None:
        """The server's own credential, which may read every structure, if the environment gives it."""
        url = os.environ.get("SPANPULSE_INFLUX_URL")
        if not url:
            return None
        password_file = os.environ.get("SPANPULSE_INFLUX_PASSWORD_FILE")
        ca_file = os.environ.get("SPANPULSE_INFLUX_CA_FILE")
        return cls(
            url,
            os.environ.get("SPANPULSE_INFLUX_USERNAME", ""),
            read_password(Path(password_file)) if password_file else "",
            certificate_file(Path(ca_file)) if ca_file else None,
        )

    @classmethod
    def of_reader(cls, site: Site) -> Connection | None:
        """What ``serve``, ``status``, ``report`` and ``export`` read a site's history with."""
        return cls.of_environment() or cls.of_gateway(site)


def certificate_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"The server's certificate {path} is missing.")
    return path


def read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"Cannot read the password file {path}: {cause}.") from error
