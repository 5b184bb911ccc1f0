import sys

import pytest

from schemary.kafka.settings import BadKafkaSettings, parse_kafka_url
from schemary.runtime.extras import MissingExtra
from schemary.store.errors import Unusable
from schemary.store.urls import store_at


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("sqlite:////data/a.db", "/data/a.db"),
        ("sqlite:///data/a.db", "/data/a.db"),
        ("SQLite:///data/my%20store.db", "/data/my store.db"),
        ("sqlite:///a.db", "{here}/a.db"),
        ("sqlite://data/a.db", "{here}/data/a.db"),
        ("sqlite:///./data/a.db", "{here}/data/a.db"),
        ("postgres://me:p%40ss@db:5432/app?password=x", "postgresql://db:5432/app"),
        ("kafka://me:secret@one:9092,two:9092?ssl.key.password=x", "kafka://one:9092,two:9092/_schemas"),
    ],
)
def test_a_url_gives_a_location_with_no_secret(url, location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert store_at(url).location == location.format(here=tmp_path.resolve())


@pytest.mark.parametrize(
    "url",
    [
        "",
        "mysql://me:hunter2@db/app",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite:///a.db?mode=ro",
        "kafka:///topic",
        "kafka://host:99999",
        "kafka://me:hunter2/x@host:9092",
        "kafka://host:9092/a/b",
        "kafka://host:9092/t?sasl.password=x&hunter2",
        "kafka://host:9092/t?acks=0",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(Unusable) as caught:
        store_at(url)
    assert "hunter2" not in str(caught.value)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncpg", None)
    monkeypatch.delitem(sys.modules, "schemary.store.postgres.store", raising=False)
    with pytest.raises(MissingExtra, match=r"pip install .*\[postgres\]"):
        store_at("postgresql://db/app")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("kafka://me:a+b%2F@[::1]:9093", {"security.protocol": "SASL_SSL", "sasl.password": "a+b/"}),
        ("kafka://h:1?ssl.ca.location=/ca.pem", {"security.protocol": "SSL", "ssl.ca.location": "/ca.pem"}),
        (
            "kafka://me:pw@h:1/?security.protocol=SASL_PLAINTEXT&sasl.mechanism=SCRAM-SHA-512",
            {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-512"},
        ),
    ],
)
def test_credentials_travel_over_tls_unless_the_url_says_otherwise(url, expected):
    settings, _ = parse_kafka_url(url)
    assert expected.items() <= settings.config().items()
    assert "password" not in repr(settings)


@pytest.mark.parametrize("name", ["sasl.kerberos.kinit.cmd", "ssl.providers", "plugin.library.paths"])
def test_settings_that_run_code_are_not_passed_on(name):
    with pytest.raises(BadKafkaSettings, match=name):
        parse_kafka_url(f"kafka://h:1?{name}=x")
