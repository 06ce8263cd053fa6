"""Whom a site's notifications go to, and sending one."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from mimetypes import guess_type
from typing import Any

from spanpulse.errors import InputError
from spanpulse.settings.site import Site
from spanpulse.textfile import read_text


class Audience(StrEnum):
    ON_CALL = "Notification"
    ESCALATION = "Escalation"
    OWNER = "Report"


@dataclass(frozen=True)
class Notification:
    """``brief`` replaces the body where that would be cut off, as in an SMS. A file is a name and bytes."""

    title: str
    body: str
    brief: str = ""
    urgent: bool = False
    file: tuple[str, bytes] | None = None


@dataclass(frozen=True)
class Address:
    """Neither ``hash`` nor ``label`` gives away a token."""

    hash: str
    label: str
    apprise: Any

    def send(self, notification: Notification) -> bool:
        """A file is sent where the service takes one. If it refuses the file, the words still go."""
        from apprise.attachment.memory import AttachMemory

        service, title, body = self.apprise[0], notification.title, notification.body
        if len(body) + (0 if service.title_maxlen else len(title)) > service.body_maxlen:
            body = notification.brief or body
        options = {"notify_type": "failure" if notification.urgent else "warning", "body_format": "text"}
        if notification.file and service.attachment_support:
            name, content = notification.file
            file = AttachMemory(content=content, name=name, mimetype=guess_type(name)[0])
            if self.apprise.notify(body, title, attach=file, **options):
                return True
        return bool(self.apprise.notify(body, title, **options))


def has_addresses(site: Site) -> bool:
    return bool(site.notifications.urls or site.notifications.urls_file)


def addresses_of(site: Site, audience: Audience) -> tuple[list[Address], list[str]]:
    """Those that can be used, and what is wrong with the others."""
    settings = site.notifications
    listed, file = {
        Audience.ON_CALL: (settings.urls, settings.urls_file),
        Audience.ESCALATION: (settings.escalate_urls, settings.escalate_urls_file),
        Audience.OWNER: (settings.report_urls, settings.report_urls_file),
    }[audience]
    urls, problems = [url.get_secret_value() for url in listed], []
    if file:
        try:
            lines = map(str.strip, read_text(site.resolve(file)).splitlines())
            urls += [line for line in lines if line and not line.startswith("#")]
        except (InputError, OSError) as error:
            problems.append(f"The {audience.lower()} addresses cannot be read: {error}")
    addresses = []
    for number, url in enumerate(urls, 1):
        from apprise import Apprise

        label, apprise = f"{audience} address {number}", Apprise()
        if apprise.add(url):
            addresses.append(Address(hashlib.sha256(url.encode()).hexdigest()[:16], label, apprise))
        else:
            problems.append(f"{label} is not an Apprise URL, such as mailto://…, so nothing is sent to it.")
    return addresses, problems
