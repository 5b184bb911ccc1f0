"""How to reach a Kafka cluster: brokers, TLS and SASL, as librdkafka's settings. Needs no extra to import."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from schemary.errors import SchemaryError

TOPIC_NAME = re.compile(r"(?!\.\.?$)[\w.-]{1,249}", re.ASCII)
MSK_IAM = "AWS_MSK_IAM"
MSK_REGION = "sasl.aws.region"
"""A mechanism and a setting that librdkafka lacks. `Cluster` carries them out."""

_CONNECTION_PREFIXES = (
    "broker.address.",
    "client.",
    "enable.ssl.",
    "https.ca.",
    "sasl.",
    "security.",
    "socket.",
    "ssl.",
)
_RUN_CODE = ("sasl.kerberos.kinit.cmd", "ssl.engine.location", "ssl.providers")
_BROKER = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?", re.ASCII)
_URL = re.compile(r"kafka://(?:([^/?]*)@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?", re.IGNORECASE | re.DOTALL)


class BadKafkaSettings(SchemaryError):
    """Its text never repeats a value, which could be a password."""


@dataclass(frozen=True)
class KafkaSettings:
    brokers: str
    """HOST:PORT, separated by commas."""

    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """librdkafka's connection settings, such as `security.protocol`, `ssl.ca.location` and `sasl.username`."""

    def __post_init__(self) -> None:
        for broker in self.brokers.split(","):
            match = _BROKER.fullmatch(broker.strip())
            if match is None or not 0 < int(match[2] or 9092) < 65536:
                raise BadKafkaSettings("Kafka's brokers must be given as HOST:PORT, separated by commas.")
        for name in self.options:
            if not name.startswith(_CONNECTION_PREFIXES) or name in _RUN_CODE:
                raise BadKafkaSettings(
                    f"'{name}' is not a Kafka connection setting that Schemary passes on. "
                    "Use librdkafka's security.protocol, ssl.* and sasl.* settings."
                )

    def config(self) -> dict[str, Any]:
        """For any of confluent-kafka's clients. Credentials imply SASL and TLS unless `security.protocol` differs."""
        implied = {"bootstrap.servers": self.brokers, "client.id": "schemary"}
        if any(name.startswith("sasl.") for name in self.options):
            implied["security.protocol"] = "SASL_SSL"
        elif any(name.startswith("ssl.") for name in self.options):
            implied["security.protocol"] = "SSL"
        if "sasl.username" in self.options and "sasl.mechanisms" not in self.options:
            implied["sasl.mechanism"] = "PLAIN"
        return {**implied, **self.options}


def security_options(*, sasl: bool, tls: bool, verify: bool) -> dict[str, str]:
    """librdkafka's words for whether to use SASL and TLS, and whether to verify the brokers' certificates."""
    options = {"security.protocol": ("SASL_" if sasl else "") + ("SSL" if tls else "PLAINTEXT")}
    if not verify:
        options |= {"enable.ssl.certificate.verification": "false", "ssl.endpoint.identification.algorithm": "none"}
    return options


def parse_kafka_url(url: str, *, default_topic: str = "_schemas") -> tuple[KafkaSettings, str]:
    """The settings and the topic of `kafka://[USER:PASSWORD@]HOST:PORT[,...][/TOPIC][?name=value&...]`."""
    match = _URL.fullmatch(url)
    if match is None:
        raise BadKafkaSettings("A Kafka URL must look like kafka://HOST:PORT/TOPIC.")
    credentials, brokers, topic, query = match.groups("")
    topic = topic.removesuffix("/") or default_topic
    if not TOPIC_NAME.fullmatch(topic):
        raise BadKafkaSettings("A Kafka topic's name has up to 249 letters, digits, dots, dashes and underscores.")
    options = {}
    if credentials:
        user, _, password = credentials.partition(":")
        options = {"sasl.username": unquote(user), "sasl.password": unquote(password)}
    for setting in filter(None, query.split("&")):
        name, equals, value = setting.partition("=")
        if not equals:
            raise BadKafkaSettings("Settings in a Kafka URL are name=value pairs. Write an & inside a value as %26.")
        # A plus sign stays one, since API secrets are full of them.
        options[unquote(name)] = unquote(value)
    return KafkaSettings(brokers, options), topic
