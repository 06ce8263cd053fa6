"""A subscription at an MQTT broker, in MQTT 3.1.1, which every LoRaWAN network server speaks."""

import ssl
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from spanpulse.errors import InputError
from spanpulse.influx import Connection
from spanpulse_edge.sensors.sensor import SensorError

_AT_LEAST_ONCE = 1
_KEEP_ALIVE_S = 60
_NEXT_PACKET_S = 0.01
_BATCH_MESSAGES, _BATCH_BYTES = 500, 4_000_000


def tls_context(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    """The broker's certificate and name are always checked: against ``ca_file``, or else the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        files = ", ".join(str(path) for path in (ca_file, cert_file, key_file) if path)
        raise InputError(f"cannot use {files} as unencrypted PEM: {error.strerror or error}.") from error
    return context


class Subscription:
    """One connection, for one thread. Under a ``client_id``, the broker keeps what is not acknowledged.

    It raises SensorError when the connection fails, and is then of no more use.
    """

    def __init__(
        self, connection: Connection, tls: ssl.SSLContext | None, topics: Collection[str], client_id: str
    ) -> None:
        self.is_listening = False
        self._url, self._topics, self._refusal = connection.url, list(topics), ""
        self._received: list[MQTTMessage] = []
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=not client_id,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_message = lambda client, userdata, message: self._received.append(message)
        if connection.username:
            client.username_pw_set(connection.username, connection.password)
        if tls:
            client.tls_set_context(tls)
        address = urlsplit(connection.url)
        try:
            client.connect(address.hostname or "", address.port or (8883 if tls else 1883), _KEEP_ALIVE_S)
        except (OSError, ValueError) as error:
            cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None) or error
            raise SensorError(f"cannot connect to {self._url}: {str(cause).rstrip('.')}") from error

    def receive(self) -> list[MQTTMessage]:
        """The messages that have come. Each must be acknowledged."""
        size = 0
        while len(self._received) < _BATCH_MESSAGES and size < _BATCH_BYTES:
            count, outcome = len(self._received), self._client.loop(_NEXT_PACKET_S)
            if self._refusal or (outcome != MQTTErrorCode.MQTT_ERR_SUCCESS and not self._received):
                raise SensorError(self._refusal or f"{self._url} closed the connection")
            if len(self._received) == count:
                break
            size += sum(len(message.payload) for message in self._received[count:])
        received, self._received = self._received, []
        return received

    def acknowledge(self, messages: Sequence[MQTTMessage]) -> None:
        for message in messages:
            self._client.ack(message.mid, message.qos)
        for topic in {message.topic for message in messages}.difference(self._topics):
            self._client.unsubscribe(topic)  # The session remembers it from an earlier field map

    def close(self) -> None:
        self._client.disconnect()

    def _connected(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            self._refusal = f"{self._url} refused the connection: {str(reason).lower()}"
        else:
            client.subscribe([(topic, _AT_LEAST_ONCE) for topic in self._topics])

    def _subscribed(self, client: Client, userdata: Any, mid: int, reasons: list[ReasonCode], _: Any) -> None:
        if refused := [topic for topic, one in zip(self._topics, reasons, strict=False) if one.is_failure]:
            self._refusal = f"{self._url} does not let this user read {refused[0]!r}"
        self.is_listening = not refused
