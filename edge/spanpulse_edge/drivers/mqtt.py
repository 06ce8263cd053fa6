"""Sensors that publish JSON to an MQTT broker, as those of a LoRaWAN network do."""

import hashlib
import logging
import math
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from paho.mqtt.client import MQTTMessage
from pydantic import AfterValidator, Field, field_validator, model_validator

from spanpulse.arrays import Floats
from spanpulse.errors import SpanpulseError
from spanpulse.settings.section import Name
from spanpulse.times import DAY_S, YEAR_S, Period, readable
from spanpulse_edge.drivers.feed import Dated, Feed, FeedSettings, Look, checked_url
from spanpulse_edge.drivers.payloads import FieldMap, JsonPath
from spanpulse_edge.drivers.subscription import Subscription, tls_context
from spanpulse_edge.sensors.channel import ValueSettings
from spanpulse_edge.sensors.clock import CLOCKS_AGREE_S
from spanpulse_edge.sensors.sensor import JudgedTimes, SensorError
from spanpulse_edge.storage import Inbox, InboxError

log = logging.getLogger(__name__)

_IDLE_S = 0.2
_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 30.0
_LONGEST_CLIENT_ID = 23
"""The most that every broker must accept."""


def _one_device(topic: str) -> str:
    if set(topic) & set("+#\0"):
        raise ValueError("write it in full: with + or #, several devices would run into one channel")
    return topic


Topic = Annotated[Name, AfterValidator(_one_device)]


class MqttField(ValueSettings):
    """``path`` defaults to the name, and ``topic`` to the sensor's."""

    path: JsonPath | None = None
    topic: Topic | None = None


class MqttSettings(FeedSettings):
    fields: tuple[MqttField, ...] = Field(min_length=1)
    topic: Topic | None = None
    time: JsonPath = ("time",)
    dated_on_arrival: bool = False
    client_id: Name | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @property
    def connection(self) -> str:
        """Two sessions under one id would throw each other out."""
        return f"{self.url} as {self.client_id}" if self.client_id else ""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        return checked_url(url, "mqtt", "mqtts")

    @model_validator(mode="after")
    def _check(self) -> "MqttSettings":
        if not all(entry.topic or self.topic for entry in self.fields):
            raise ValueError("Give a 'topic', for the sensor or for each of its 'fields'")
        if (self.ca_file or self.cert_file or self.key_file) and not self.url.startswith("mqtts"):
            raise ValueError("Certificates need a 'url' that begins with mqtts://")
        return self


class Mqtt(Feed):
    """A message is acknowledged only once its readings, or the count of its refusal, are in the inbox."""

    Settings = MqttSettings
    settings: MqttSettings
    advice = "Check 'url', the credential and 'ca_file'; and each topic and path against a real message."

    def prepare(self) -> None:
        super().prepare()
        settings, site = self.settings, self.site
        paths: dict[str, dict[str, JsonPath]] = defaultdict(dict)
        for channel, entry in zip(self.slow, settings.fields, strict=True):
            paths[entry.topic or settings.topic or ""][channel.name] = entry.path or (entry.name,)
        time = None if settings.dated_on_arrival else settings.time
        self._maps = {topic: FieldMap(each, time, site.structure.timezone) for topic, each in paths.items()}
        cert_file, key_file = (
            path and site.resolve(path) for path in (settings.cert_file, settings.key_file)
        )
        is_secure = settings.url.startswith("mqtts")
        self._tls = tls_context(self.connection.ca_file, cert_file, key_file) if is_secure else None
        digest = hashlib.sha256(f"{site.id} {self.name}".encode()).hexdigest()
        self._client_id = settings.client_id or f"spanpulse{digest}"[:_LONGEST_CLIENT_ID]
        self._inbox = Inbox(site.data_folder / "inbox" / f"{quote(self.name, safe='')}.sqlite")
        self._subscription: Subscription | None = None
        self._retry_s, self.warm_up_s = _FIRST_RETRY_S, 2 * self.patience_s
        self._began_s = self.clock.date_s()

    def start(self, judged_times: JudgedTimes, stop: threading.Event) -> None:
        with suppress(InboxError):
            self._inbox.expect(self.fields, self.clock.date_s())
        self.clock.repeat(f"sensor {self.name}", self._poll, self._finish, stop)

    def settled(self) -> Look:
        return self.settling.settled

    def first_time_s(self, from_s: float) -> float | None:
        with suppress(InboxError):
            return self._inbox.first_time_s(from_s)
        return None

    def take(self, start_s: float, end_s: float) -> Mapping[str, Floats]:
        with suppress(InboxError):
            return self._inbox.take(start_s, end_s, self.clock.date_s())
        return {}

    def silent_since_s(self, channel: str, time_s: float) -> float:
        with suppress(InboxError):
            return self._inbox.silent_since_s(channel, time_s) or self._began_s
        return self._began_s

    def try_out(self, wait_s: float) -> list[Dated]:
        """In a session of its own, which takes nothing from the agent's."""
        heard: dict[str, Dated] = {}
        deadline_s = self.clock.steady_s() + wait_s
        with closing(Subscription(self.connection, self._tls, self._maps, client_id="")) as trial:
            while len(heard) < len(self.fields) and self.clock.steady_s() < deadline_s:
                messages = trial.receive()
                trial.acknowledge(messages)
                readings, refusals = self._unpack(messages)
                heard |= {reading.channel: reading for reading in readings}
                self.warning = refusals[-1] if refusals else self.warning
            if not trial.is_listening:
                raise SensorError(f"{self.settings.url} does not answer as an MQTT broker")
        return list(heard.values())

    def _poll(self) -> float:
        try:
            pause_s = 0.0 if self._receive() else _IDLE_S
        except Exception as error:  # This thread would end unnoticed, and with it all later readings.
            problem = str(error) if isinstance(error, SpanpulseError) else repr(error)
            if problem != self.problem:
                log.warning("Sensor %r failed, and will be tried again: %s", self.name, problem)
            self.problem = problem
            self._disconnect()  # So that the broker sends again whatever was not acknowledged
            pause_s, self._retry_s = self._retry_s, min(2 * self._retry_s, _LAST_RETRY_S)
        self._report()
        return pause_s

    def _receive(self) -> bool:
        """Whether anything came."""
        if self._subscription is None:
            self._inbox.expect(self.fields, self.clock.date_s())
            self._subscription = Subscription(self.connection, self._tls, self._maps, self._client_id)
        messages, now_s = self._subscription.receive(), self.clock.date_s()
        if messages:
            self._inbox.add(*self._unpack(messages), now_s)
            self._subscription.acknowledge(messages)
        if self._subscription.is_listening:
            newest_s = self._inbox.last_time_s(now_s)
            self.settling.add(self.clock.steady_s(), Look(now_s, -math.inf if newest_s is None else newest_s))
            self.problem, self._retry_s = "", _FIRST_RETRY_S
            if now_s - max(newest_s or 0.0, self._began_s) > self.settings.silent_after:
                self.problem = f"no reading has come since {readable(newest_s or self._began_s)}"
        return bool(messages)

    def _unpack(self, messages: Sequence[MQTTMessage]) -> tuple[list[Dated], list[str]]:
        """A gateway with no time service may be in the past, so there a later date only has to wait."""
        now_s, readings, refusals = self.clock.date_s(), [], []
        credible = Period(now_s - YEAR_S, now_s + CLOCKS_AGREE_S if self.clock.synchronised() else math.inf)
        for message in messages:
            is_undated_repeat = message.retain and self.settings.dated_on_arrival
            if message.topic in self._maps and not is_undated_repeat:
                unpacked = self._maps[message.topic].unpack(bytes(message.payload), now_s, credible)
                readings += unpacked.readings
                if unpacked.refusal:
                    refusals.append(f"a message on {message.topic!r} {unpacked.refusal}")
        return readings, refusals

    def _report(self) -> None:
        losses, now_s = self._inbox.losses, self.clock.date_s()
        if losses.number > self.dropped and not self.warning:
            log.warning("Sensor %r: %s.", self.name, losses.cause)
        warning = f"{losses.cause} ({losses.number} dropped in all)" if now_s - losses.time_s < DAY_S else ""
        with suppress(InboxError):
            if not warning and (ahead_s := self._inbox.first_time_s(now_s + CLOCKS_AGREE_S)):
                warning = f"a reading is dated {readable(ahead_s)}, in the future; check the clocks"
        self.dropped, self.warning = losses.number, warning

    def _disconnect(self) -> None:
        subscription, self._subscription = self._subscription, None
        self.settling.lose_contact()
        if subscription:
            with suppress(OSError):
                subscription.close()

    def _finish(self) -> None:
        self._disconnect()
        self._report()
        self._inbox.close()
