"""Debezium's PostgreSQL connector with Apicurio's converter, set up from the text of docs/debezium.md."""

import shlex
from pathlib import Path

import pytest

from tests.e2e.docs.pages import examples
from tests.support.cli import Cli
from tests.support.java import JavaProgram
from tests.support.postgres import Postgres, find_programs
from tests.support.programs import running
from tests.support.services import missing

HERE = Path(__file__).with_name("debezium")
TOPIC = "shop.public.orders"
WHOLE = "value.converter.apicurio.registry.dereference-schema=true"

# A first run downloads Debezium.
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def cluster():
    if not find_programs():
        missing("PostgreSQL is not installed. On Debian or Ubuntu: apt-get install postgresql")
    with Postgres() as cluster:
        cluster.sql(cluster.url("postgres"), "ALTER SYSTEM SET wal_level = logical")
        cluster.stop()
        cluster.start()
        yield cluster


def documented(part):
    (found,) = [example.text for example in examples("debezium.md") if part in example.text]
    return found


def connector(cluster, database, registry, *, nested):
    converter = documented("io.apicurio").replace("http://schemary:8081", registry)
    assert WHOLE in converter
    if nested:
        converter = converter.replace(WHOLE, WHOLE.replace("true", "false"))
        # 2.x remembers a schema's ID by its text alone, and so misses a change in a reference. 3.x does not.
        converter += "restart.for.each.change=true\n"
    settings = {
        "name": "shop",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "bootstrap.servers": f"127.0.0.1:{cluster.port}",
        "database.hostname": "127.0.0.1",
        "database.port": cluster.port,
        "database.user": "schemary",
        "database.dbname": database,
        "plugin.name": "pgoutput",
        "slot.name": database,
        "topic.prefix": "shop",
        "poll.interval.ms": 20,
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    return "\n".join([*lines, converter, converter.replace("value.converter", "key.converter")])


# Version 3 of the converter registers nested records as artifacts by default, and 2.x does so on request.
@pytest.mark.parametrize("nested", [False, True], ids=["as documented", "with nested artifacts"])
def test_changes_flow_through_alter_table_and_a_breaking_one_waits_for_the_remedy(cluster, empty_api, tmp_path, nested):
    url = cluster.new_database()
    cluster.sql(url, "CREATE TABLE orders (id int PRIMARY KEY, total numeric(9, 2), weight numeric, at timestamp(3))")
    cluster.sql(url, "CREATE TABLE users (email text PRIMARY KEY, home point)")
    cluster.sql(url, "INSERT INTO orders VALUES (1, 12.5, 0.25, now()); INSERT INTO users VALUES ('ann', '(1, 2)')")
    properties = tmp_path / "connector.properties"
    properties.write_text(connector(cluster, url.rpartition("/")[2], empty_api.url, nested=nested))

    with running(*JavaProgram(HERE / "Capture.java", HERE / "pom.xml").command, properties) as changes:

        def after(statement):
            cluster.sql(url, statement)
            return changes.receive()

        order, user = sorted([changes.receive(), changes.receive()], key=lambda change: change["topic"])
        assert (order["key"], order["after"]["total"], user["after"]["home"]["y"]) == ({"id": 1}, 12.5, 2)
        assert (f"{TOPIC}.Value" in empty_api.get("/subjects")) == nested

        added = after("ALTER TABLE orders ADD note text; INSERT INTO orders (id, note) VALUES (2, 'gift')")
        assert added["after"]["note"] == "gift"
        dropped = after("ALTER TABLE orders DROP weight; INSERT INTO orders (id) VALUES (3)")
        assert set(dropped["after"]) == {"id", "total", "at", "note"}
        assert empty_api.get(f"/subjects/{TOPIC}-value/versions") == [1, 2, 3]

        refused = after("ALTER TABLE orders ALTER total TYPE numeric(9, 3); INSERT INTO orders VALUES (4, 1.125)")
        assert f"{TOPIC}-value" in refused["error"]
        assert "total" in refused["error"]
        Cli(tmp_path, empty_api.url)(*shlex.split(documented("--level NONE"))[1:])
        assert changes.ask("restart")["after"]["total"] == 1.125
        assert empty_api.get(f"/subjects/{TOPIC}-value/versions") == [1, 2, 3, 4]
