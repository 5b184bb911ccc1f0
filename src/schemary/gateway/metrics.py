"""What a gateway counts. Only validated topics get labels, so clients cannot make the series grow without end."""

from prometheus_client import Counter, Gauge

RECORDS = Counter("schemary_gateway_records", "Records of validated topics that were forwarded.", ["topic"])
REFUSALS = Counter("schemary_gateway_refusals", "Batches kept from the broker.", ["topic", "reason"])
WARNINGS = Counter(
    "schemary_gateway_warnings", "Batches forwarded only because of the warn action.", ["topic", "reason"]
)
BAD_RECORDS = Counter("schemary_gateway_bad_records", "Bad records, refused or let through.", ["topic", "reason"])
DEAD_LETTERS = Counter("schemary_gateway_dead_letters", "Bad records copied to a dead-letter topic.", ["topic"])
DEAD_LETTER_FAILURES = Counter(
    "schemary_gateway_dead_letter_failures", "Bad records that did not reach their dead-letter topic.", ["topic"]
)
MALFORMED = Counter("schemary_gateway_malformed", "Connections closed for breaking the protocol or a limit.")
CONNECTIONS = Gauge("schemary_gateway_connections", "Open client connections.", multiprocess_mode="livesum")
CONNECTION_LIMIT = Gauge(
    "schemary_gateway_connection_limit", "The most client connections allowed.", multiprocess_mode="livesum"
)
CONNECTIONS_REFUSED = Counter("schemary_gateway_connections_refused", "Connections closed at once, at the limit.")

_MAX_TOPICS = 10_000
_labelled: set[str] = set()


def topic_label(topic: str) -> str:
    """Topics come and go, and a series cannot be removed from the files that workers count in."""
    if len(_labelled) < _MAX_TOPICS:
        _labelled.add(topic)
    return topic if topic in _labelled else "*"
