"""``[notifications]``: who is told of what, and when they are told again."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator

from spanpulse.settings.section import Duration, Section


class NotificationSettings(Section):
    """Each list of Apprise addresses has a file that gives more, one to a line, to keep tokens private.

    ``urls`` are on call, ``escalate_urls`` are told if those do not acknowledge, and ``report_urls`` get the
    monthly report. A gateway is silent after ``silent_after``: by default an hour, or three usual gaps.
    """

    urls: tuple[SecretStr, ...] = ()
    urls_file: Path | None = None
    escalate_urls: tuple[SecretStr, ...] = ()
    escalate_urls_file: Path | None = None
    report_urls: tuple[SecretStr, ...] = ()
    report_urls_file: Path | None = None
    silent_after: Duration | None = None
    repeat: bool = True
    repeat_after: Duration = 1800.0
    escalate_after: Duration = 3600.0
    digest: bool = True
    console_url: str | None = None
    heartbeat_url: SecretStr | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.urls_file, self.escalate_urls_file, self.report_urls_file) if path]

    @field_validator("console_url", "heartbeat_url", mode="before")
    @classmethod
    def _check_url(cls, url: object) -> object:
        parts = urlsplit(str(url))
        if url is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("write a web address that starts with https://")
        return url
