"""Topics' validation settings, which gateways enforce."""

from starlette.responses import Response

from schemary.api.topics import check_topic_name
from schemary.client.topics import TopicsClient
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages, url
from schemary.model.topics import SETTINGS

pages = Pages()


@pages.get("/admin/topics")
def topics(visit: PageRequest) -> Response:
    return show(visit, "topics", topics=listing(TopicsClient(visit.own).topics(), visit.query, lambda row: row.topic))


@pages.post("/admin/topics")
def choose(visit: PageRequest) -> Response:
    return visit.redirect(url("admin", "topics", check_topic_name(visit.form.text("topic"))))


@pages.get("/admin/topics/{topic}")
def topic(visit: PageRequest) -> Response:
    client, name = TopicsClient(visit.own), check_topic_name(visit.params["topic"])
    values, sightings = client.settings(name), client.sightings(topic=name)
    return show(visit, "topics", "topic", topic=name, values=values, settings=SETTINGS, sightings=sightings)


@pages.post("/admin/topics/{topic}")
def save(visit: PageRequest) -> Response:
    name = visit.params["topic"]
    TopicsClient(visit.own).change(name, {key: visit.form.text(key) or None for key in SETTINGS if key in visit.form})
    return done(visit, "topics", f"The settings of {name} are saved.")
