"""`/api/v1/usage`: what topics hold, who writes it and who reads it."""

from functools import partial

from schemary.api.telemetry import Receipt
from schemary.api.usage import (
    NewWatch,
    Progress,
    SubjectUsage,
    TopicHoldings,
    TopicSummary,
    UsageReport,
    WatchedTopic,
)
from schemary.dialects.confluent.requests import subject_in
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.usage import reports, views, watches
from schemary.registry.usage.rows import TopicWatch
from schemary.runtime.yielding import request_turn
from schemary.web.request import Request
from schemary.web.routes import Routes, on_admin, on_results, on_subject

routes = Routes()

_REPORTING = on_admin("write", "usage")
_TOPIC, _WATCH = "/usage/topics/{topic}", "/usage/watches/{connection}/{topic}"


@routes.add("GET", "/usage/topics", on_results("describe"), reply=list[TopicSummary])
def list_topic_usage(tx: Transaction, request: Request) -> list[TopicSummary]:
    """List the topics of which something is known, with the schema IDs that they hold."""
    return views.listed(tx)


@routes.add("GET", _TOPIC, on_subject("describe"), query={"cluster": str}, reply=list[TopicHoldings])
def get_topic_usage(tx: Transaction, request: Request) -> list[TopicHoldings]:
    """Get what a topic holds, and who writes and reads it, on each cluster."""
    return views.of_topic(tx, request.params["topic"], request.text("cluster") or None)


@routes.add("DELETE", _TOPIC, on_subject("alter_configs"), query={"cluster": str})
def forget_topic_usage(tx: Transaction, request: Request) -> None:
    """Drop what is known of a topic's records."""
    reports.forget(tx, request.params["topic"], request.text("cluster") or None)


@routes.add("GET", "/usage/subjects/{subject}", on_subject("describe"), reply=SubjectUsage)
def get_subject_usage(tx: Transaction, request: Request) -> SubjectUsage:
    """Get the topics that hold a subject's versions, and the principals that fetch them."""
    return views.of_subject(tx, subject_in(tx, request))


@routes.add("POST", "/usage/reports", _REPORTING, body=UsageReport, reply=Receipt)
async def report_usage(tx: Transaction, request: Request) -> Receipt:
    """Report records that a gateway or a scan has seen. What the receipt puts off has to be sent again."""

    def record(part: UsageReport, tx: Transaction) -> Receipt:
        _REPORTING.require(tx)
        return reports.record(tx, part)

    receipt, first = Receipt(), 0
    for part in reports.parts(request.json(UsageReport)):
        await request_turn()
        receipt.later += [first + index for index in (await request.decide(tx, partial(record, part))).later]
        first += len(part.topics)
    return receipt


@routes.add("GET", "/usage/reports", _REPORTING, query={"cluster": str}, reply=list[str])
def list_reported_topics(tx: Transaction, request: Request) -> list[str]:
    """List a cluster's topics that were reported, so that a gateway can keep looking at idle ones."""
    return reports.topics_on(tx.state, request.text("cluster"))


@routes.add("GET", "/usage/reports/{topic}", _REPORTING, query={"cluster": str}, reply=Progress)
def get_scan_progress(tx: Transaction, request: Request) -> Progress:
    """Get the offsets from which the next scan of a topic goes on."""
    return reports.progress(tx.state, request.text("cluster"), request.params["topic"])


@routes.add("GET", "/usage/watches", on_results("describe"), reply=list[WatchedTopic])
def list_watches(tx: Transaction, request: Request) -> list[WatchedTopic]:
    """List the topics that the server keeps scanning."""
    return [_shown(watch) for watch in watches.listed(tx)]


@routes.add("PUT", _WATCH, _REPORTING, body=NewWatch, reply=WatchedTopic)
def watch_topic(tx: Transaction, request: Request) -> WatchedTopic:
    """Have the server keep scanning a topic, through a connection that the caller may read from."""
    body, params = request.json(NewWatch), request.params
    watch = TopicWatch(params["connection"], params["topic"], body.bytes_per_minute, names.context_named(body.context))
    watches.save(tx, watch)
    return _shown(watch)


@routes.add("DELETE", _WATCH, _REPORTING)
def unwatch_topic(tx: Transaction, request: Request) -> None:
    """Stop scanning a topic. What is known of it stays."""
    watches.remove(tx, request.params["connection"], request.params["topic"])


def _shown(watch: TopicWatch) -> WatchedTopic:
    return WatchedTopic(watch.connection, watch.topic, watch.bytes_per_minute, watch.context, watch.problem)
