"""The Usage tab: what it draws, to whom, and its watches."""

import time

import pytest

from tests.support.consoles import Visitor
from tests.support.security import acl
from tests.support.services import eventually
from tests.support.usage import V1, V2, V3, framed, produce, report

HOUR = 3_600_000


@pytest.fixture
def ids(console, name):
    return [console.admin.register(f"{name}-value", schema)["id"] for schema in (V1, V2)]


def declare(api, topic, consumer, **fields):
    api.ok("PUT", f"/api/v1/subjects/{topic}-value/consumers/{consumer}", {"schema": V1, **fields})


def boxes(page, heading):
    return [text.split("\n") for text in page.get_by_role("region", name=heading).locator("li").all_inner_texts()]


def shares(page):
    page.get_by_text("Show as a table").click()
    return [row.split("\t")[1:] for row in page.locator(".numbers tbody tr").all_inner_texts()]


def test_it_draws_who_writes_and_reads_each_version_and_their_shares(admin, console, name, ids):
    old, new = (["value", "id", id] for id in ids)
    hour = int(time.time() * 1000) // HOUR * HOUR
    report(
        console.admin,
        name,
        [(ids[0], 100), (None, 1), (ids[1], 300)],
        hours=[[hour - 120 * HOUR, old, 99], [hour - HOUR, old, 1], [hour - HOUR, new, 299], [hour, new, 1]],
        writers=[[old, "<b>till</b>", ""], [new, "client-1", "shop"]],
        groups={"billing-group": {0: 401}, "archive": {0: 50}},
    )
    declare(console.admin, name, "billing", group="billing-group")
    declare(console.admin, name, "mail")
    page = admin.open(f"/c/local/subjects/{name}-value/usage")
    assert boxes(page, "Producers") == [["shop", "Wrote version 2"], ["<b>till</b>", "Wrote version 1"]]
    assert boxes(page, "Topics") == [[name, "400 records"]]
    assert boxes(page, "Versions") == [["Version 2", "300 records · 75%"], ["Version 1", "100 records · 25%"]]
    assert boxes(page, "Consumers") == [
        ["billing", "Binding · caught up"],
        ["mail", "Binding · no position"],
        ["archive", "Not declared · 351 behind"],
    ]
    lines = page.locator(".flow svg").last.locator("path").evaluate_all("all => all.map(one => one.classList.value)")
    assert lines == ["series-0", "series-1 dashed", "series-1"]
    assert [name, "None that is known", "1", "Partition 0, offset 100"] in [row[:4] for row in admin.rows]
    assert shares(page)[-1][1:] == ["100%", "99"]
    admin.submit("Show hours")
    assert [row[::2] for row in shares(page)] == [["100%", "1"], [">99%", "300"]]
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        admin.check_accessibility()


def test_of_many_consumers_a_broken_one_is_named_and_the_rest_are_counted(admin, console, name, ids):
    groups = {f"group-{n}": {0: 5 if n < 50 else 20} for n in range(200)}
    report(console.admin, name, [(ids[0], 10), (ids[1], 10)], groups=groups)
    declare(console.admin, name, "strict", schema=V3)
    console.admin.register(f"{name}-value", V1.replace("Order", "Other"), "?force=true")
    page = admin.open(f"/c/local/subjects/{name}-value/usage")
    shown = boxes(page, "Consumers")
    assert (len(shown), shown[0]) == (8, ["strict", "Cannot read the latest"])
    assert shown[-2:] == [["150 more consumers", "From version 2 on"], ["45 more consumers", "From version 1 on"]]
    admin.sees("201 in all")


def test_a_topic_that_is_hidden_gives_away_no_name_or_count(console, name):
    id = console.admin.register(f"Order{name}", V1.replace("Order", f"Order{name}"))["id"]
    hours = [[int(time.time() * 1000), ["value", "id", id], 777]]
    writers, groups = [[["value", "id", id], "secret-producer", ""]], {"secret-group": {0: 0}}
    report(console.admin, f"secret-{name}", [(id, 777)], hours=hours, writers=writers, groups=groups)
    console.user(name, acl(name, "READ", f"Order{name}"))
    visitor, path = Visitor(console.url, name), f"/c/local/subjects/Order{name}/usage"
    text = visitor.get(path).text
    assert "Topics that you may not see" in text
    assert [word for word in ("secret-", "777 records", "Watch a topic") if word in text] == []
    assert visitor.post(f"{path}/watch", topic=f"secret-{name}", through="local").status == 403
    console.allow(acl(name, "DESCRIBE", f"secret-{name}-value"))
    text = visitor.get(path).text
    assert all(word in text for word in ("secret-producer", "secret-group", "777 records"))


def test_a_topic_is_watched_from_the_page(admin, console, kafka_brokers, name, ids):
    assert not produce(kafka_brokers, name, [framed(ids[0], V1)] * 3)
    console.admin.ok("POST", "/api/v1/connections", {"name": name, "cluster": {"address": kafka_brokers}})
    page = admin.open(f"/c/local/subjects/{name}-value/usage")
    admin.click("Watch a topic")
    admin.fill({"Connection": name})
    admin.submit("Watch")
    eventually(lambda: console.admin.get(f"/api/v1/usage/topics/{name}"), "the scan")
    page.reload()
    assert boxes(page, "Topics") == [[name, "3 records"]]
    admin.submit("Stop watching")
    assert name not in str(console.admin.get("/api/v1/usage/watches"))
