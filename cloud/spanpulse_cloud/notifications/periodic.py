"""What is sent by the calendar: the weekly digest of notices, the monthly report, and a sign of life."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import urllib3

from spanpulse.errors import SpanpulseError
from spanpulse.history import open_history
from spanpulse.incidents import Incident
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, zone
from spanpulse_cloud.briefing import console_url, link, local, localised
from spanpulse_cloud.fleet import SentMessages, StructureStatus
from spanpulse_cloud.notifications.addresses import Address, Audience, Notification, addresses_of
from spanpulse_cloud.notifications.wording import title

_MORNING = timedelta(hours=8)
_WEEK_S = 7 * DAY_S
_HEARTBEAT_TIMEOUT_S = 10.0


def send_digests(statuses: Iterable[StructureStatus]) -> dict[str, str]:
    """From Monday morning, one message to each address for all its structures. Returns failures, by id."""
    waiting: dict[str, list[StructureStatus]] = defaultdict(list)
    addresses: dict[str, Address] = {}
    problems: dict[str, str] = {}
    for status in (one for one in statuses if one.readable and one.site.notifications.digest):
        try:
            weeks = SentMessages.read(status.site).digests
        except (SpanpulseError, OSError):
            continue  # the notifications have failed on it too, and said so
        for address in addresses_of(status.site, Audience.ON_CALL)[0]:
            if weeks.get(address.hash) != _week(status.site):
                addresses[address.hash] = address
                waiting[address.hash].append(status)
    for key, theirs in waiting.items():
        noticed = [status for status in theirs if _of_the_week(status)]
        if noticed and not addresses[key].send(_digest(noticed)):
            problems |= {status.site.id: "The weekly digest has not been delivered." for status in noticed}
            continue
        for site in (status.site for status in theirs):
            try:
                with SentMessages.editing(site) as sent:
                    sent.digests[key] = _week(site)
            except OSError as error:
                problems[site.id] = str(error)
    return problems


def send_report(site: Site) -> str:
    """From the morning of the first, last month's page. Returns what went wrong, for ``status`` too."""
    addresses, problems = addresses_of(site, Audience.OWNER)
    first = _morning_ago(site).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    month, known = f"{first - timedelta(days=1):%Y-%m}", SentMessages.read(site)
    waiting = [address for address in addresses if known.reports.get(address.hash) != month]
    reached = []
    try:
        if waiting and (times := open_history(site).times()) and times.start_s < first.timestamp():
            report = _report(site, month)
            reached = [address for address in waiting if address.send(report)]
            problems += [
                f"{address.label} cannot be reached." for address in waiting if address not in reached
            ]
    except SpanpulseError as error:
        problems.append(f"The report of {month} was not sent: {error}")
    if reached or " ".join(problems) != known.report_problem:
        with SentMessages.editing(site) as sent:
            sent.reports |= {address.hash: month for address in reached}
            sent.report_problem = " ".join(problems)
    return " ".join(problems)


def send_heartbeats(sites: Sequence[Site]) -> dict[str, str]:
    """Fetch each ``heartbeat_url`` once. Returns what went wrong, by the ids of the sites that name it."""
    urls = {site.id: url.get_secret_value() for site in sites if (url := site.notifications.heartbeat_url)}
    failed = {url for url in set(urls.values()) if not _answers(url)}
    return {
        name: "The address in [notifications] heartbeat_url cannot be reached."
        for name, url in urls.items()
        if url in failed
    }


def _answers(url: str) -> bool:
    try:
        return urllib3.request("GET", url, timeout=_HEARTBEAT_TIMEOUT_S, retries=False).status < 300
    except urllib3.exceptions.HTTPError:
        return False


def _morning_ago(site: Site) -> datetime:
    """Local time, set back so that its days begin when people start work."""
    return datetime.fromtimestamp(time.time(), zone(site.structure.timezone)) - _MORNING


def _week(site: Site) -> str:
    return f"{_morning_ago(site):%G-W%V}"


def _of_the_week(status: StructureStatus) -> list[Incident]:
    since_s = status.now_s - _WEEK_S
    return [one for one in status.notices if one.closed_s is None or one.closed_s >= since_s]


def _digest(statuses: Sequence[StructureStatus]) -> Notification:
    paragraphs = ["These changes are real, but too small or too slow to raise an incident."]
    for status in statuses:
        site, lines = status.site, []
        for notice in _of_the_week(status):
            is_new = notice.raised_s >= status.now_s - _WEEK_S
            age = "New" if is_new else f"Since {local(notice.raised_s, site)}"
            label = age if notice.closed_s is None else "No longer seen"
            lines.append(f"- {label}: {localised(notice.evidence, site)}")
        paragraphs.append("\n".join([site.structure.name, *lines, link(site)]))
    count = sum(len(_of_the_week(status)) for status in statuses)
    subject = f"Weekly digest: {count} notice{'s' if count > 1 else ''}"
    return Notification(subject, "\n\n".join(paragraphs), brief=f"{console_url(statuses[0].site)}/")


def _report(site: Site, month: str) -> Notification:
    from spanpulse_cloud.monthly import review_month
    from spanpulse_cloud.monthly.page import facts, report_page

    reviewed, url = review_month(site, month), link(site, "reports", month)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{site.id}-{month}.html")
        report_page(reviewed).write(path)
        file = path.name, path.read_bytes()
    lines = [reviewed.headline, *(f"{label}: {value}" for label, value in facts(reviewed).items()), url]
    return Notification(title(site, f"report of {month}"), "\n".join(lines), f"{url}\n{lines[0]}", file=file)
