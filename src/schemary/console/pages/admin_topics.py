"""Topics' validation settings, which gateways enforce."""

from starlette.responses import Response

from schemary.api.topics import check_topic_name
from schemary.client.topics import TopicsClient
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.topics import SETTINGS

pages = Pages()


@pages.get("/admin/topics")
def topics(request: PageRequest) -> Response:
    return show(
        request,
        "topics",
        topics=listing(TopicsClient(request.local_client).topics(), request.query, lambda row: row.topic),
    )


@pages.post("/admin/topics")
def choose(request: PageRequest) -> Response:
    return request.redirect(url("admin", "topics", check_topic_name(request.form.text("topic"))))


@pages.get("/admin/topics/{topic}")
def topic(request: PageRequest) -> Response:
    client, name = TopicsClient(request.local_client), check_topic_name(request.params["topic"])
    values, sightings = client.settings(name), client.sightings(topic=name)
    return show(request, "topics", "topic", topic=name, values=values, settings=SETTINGS, sightings=sightings)


@pages.post("/admin/topics/{topic}")
def save(request: PageRequest) -> Response:
    name = request.params["topic"]
    TopicsClient(request.local_client).change(
        name, {key: request.form.text(key) or None for key in SETTINGS if key in request.form}
    )
    return done(request, "topics", f"The settings of {name} are saved.")
