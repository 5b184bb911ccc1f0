"""Topics' validation settings, which gateways enforce."""

from starlette.responses import Response

from schemary.api.topics import check_topic_name
from schemary.client.topics import TopicsClient
from schemary.console.forms.revisions import is_edited, unless_changed
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.topics import SETTINGS
from schemary.registry.engine.transaction import Transaction
from schemary.registry.topics.settings import Topic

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
    shown = {"values": values, "sightings": sightings, "violations": client.violations(name)}
    return show(request, "topics", "topic", topic=name, settings=SETTINGS, rules=client.rules(name), **shown)


@pages.post("/admin/topics/{topic}/violations/reset")
def reset_violations(request: PageRequest) -> Response:
    name = check_topic_name(request.params["topic"])
    TopicsClient(request.local_client).reset_violations(name)
    return request.redirect(url("admin", "topics", name), f"The violations of {name} are reset.")


@pages.post("/admin/topics/{topic}")
def save(request: PageRequest) -> Response:
    name, form = request.params["topic"], request.form
    typed = {key: form.text(key) or None for key in SETTINGS if key in form}
    edited = {key: value for key, value in typed.items() if is_edited(form, key, value)}

    def current(tx: Transaction) -> dict[str, str | None]:
        row = tx.state.get(Topic, name)
        return {key: row.settings.get(key) if row else None for key in edited}

    with unless_changed(form, "A setting that you edited", current):
        TopicsClient(request.local_client).change(name, edited)
    return done(request, "topics", f"The settings of {name} are saved." if edited else "Nothing was changed.")
