"""Whether consumers on one version of a document read what producers on another send.

Messages are records, so backward means that the candidate reads, whichever side the application itself is on.
"""

from schemary.formats.documents.apidoc.embedded import Embedded
from schemary.formats.documents.apidoc.refusals import Refusals
from schemary.formats.documents.asyncapi.channels import Channel, Message, Messaging, Payload, setting
from schemary.formats.documents.asyncapi.transport import Transport
from schemary.formats.documents.report import Report, Rules, Wording
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction

RULES: Rules = {
    "channel": (
        Wording(
            "CHANNEL_REMOVED",
            "The channel {address} was removed, so nothing reads what existing producers send to it.",
            "Put {address} back until its producers are gone.",
        ),
    ),
    "operation": (
        Wording(
            "OPERATION_REMOVED",
            "The application no longer says that it will {action} on {address}, which others may rely on.",
            "Put the operation back, with its earlier action and channel.",
        ),
        Wording(
            "OPERATION_ADDED",
            "The application is now to {action} on {address} in place of what others on the earlier version rely on.",
            "Keep the earlier operation beside the new one.",
        ),
    ),
    "server": (
        Wording(
            "SERVER_REMOVED",
            "The server {address} no longer carries {what}, and existing producers send to it.",
            "Keep {address} among the servers until its producers are gone.",
        ),
        Wording(
            "SERVER_ADDED",
            "Consumers on the earlier version do not read {what} from {address}, or from any other of its servers.",
            "Keep one of the earlier servers.",
        ),
    ),
    "setting": (
        Wording(
            "{label}_CHANGED",
            "The {key} of {what} changed, so the two versions may not reach or understand each other.",
            "Restore the {key}, and use a new channel for the new form.",
        ),
    ),
    "message": (
        Wording(
            "MESSAGE_REMOVED",
            "Consumers on this version cannot read {what}, which existing producers may send.",
            "Put the message back until its producers and its records are gone.",
        ),
        Wording(
            "MESSAGE_ADDED",
            "Consumers on the earlier version cannot read {what}, which is new.",
            "Send it on a new channel, or use level BACKWARD and upgrade the consumers first.",
        ),
    ),
    "encoding": (
        Wording(
            "ENCODING_CHANGED",
            "The encoding of {what} changed from {earlier} to {candidate}, so neither side reads the other's.",
            "Keep it as {earlier}, and send {candidate} on a new channel.",
        ),
    ),
    "undecided": (
        Wording(
            "PAYLOAD_UNDECIDED",
            "The schema of {what} changed, and cannot be compared: {reason}.",
            "Keep the earlier schema, or write it in JSON Schema, Avro or Protobuf, with its references.",
        ),
    ),
}


def compare(
    candidate: Messaging, earlier: Messaging, direction: Direction, *, lenient: bool, explain: bool
) -> Comparison:
    report = Report(RULES, direction, explain=explain, no_example="The change is to the channel, not to a value.")
    embedded = Embedded(candidate.document, earlier.document, report, lenient=lenient)
    refusals = Refusals(candidate.document, report)
    walk = _Walk(report, embedded, refusals)
    reader, writer = report.sides(candidate, earlier)
    for key, channel in writer.channels.items():
        if key in reader.channels:
            walk.channel(reader.channels[key], channel)
        elif direction == "backward":  # Old consumers never subscribe to a new channel.
            refusals.add("channel", channel.cursor, address=channel.address)
    if not (reader.channels or writer.channels):
        shared = {name: each for name, each in writer.named_messages.items() if name in reader.named_messages}
        walk.messages(reader.named_messages, writer.named_messages if direction == "backward" else shared, "")
    embedded.settle()
    return report.result


class _Walk:
    def __init__(self, report: Report, embedded: Embedded, refusals: Refusals) -> None:
        self._report, self._embedded, self._refuse = report, embedded, refusals
        self._transport = Transport(refusals, report.direction)

    def channel(self, taken: Channel, sent: Channel) -> None:
        where = f" on {sent.address}"
        self._transport.channel(taken, sent)
        self.messages(taken.messages, sent.messages, where)
        replaced = taken.operations.keys() - sent.operations.keys()
        for action, operation in sent.operations.items():
            if kept := taken.operations.get(action):
                what = f"the operation to {action}{where}"
                self._transport.connection(kept.cursor, operation.cursor, what)
                self._transport.unchanged(
                    "address",
                    kept.cursor.at("reply"),
                    operation.cursor.at("reply"),
                    f"the reply of {what}",
                    "REPLY_ADDRESS",
                )
                if (kept.messages.keys(), operation.messages.keys()) != (taken.messages.keys(), sent.messages.keys()):
                    self.messages(kept.messages, operation.messages, where)
            elif self._report.direction == "backward" or replaced:
                self._refuse.add("operation", operation.cursor, action=action, address=sent.address)

    def messages(self, taken: dict[str, Message], sent: dict[str, Message], where: str) -> None:
        # Names do not reach the wire, so a message that lost its name may live on under another.
        spare = [each for name, each in taken.items() if name not in sent]
        for name, message in sent.items():
            what = f"the message {name}{where}"
            if name in taken:
                self._message(taken[name], message, what)
            elif len(spare) == 1 and len(taken) == len(sent):
                self._message(spare[0], message, what)
            elif not any(self._reads(each, message) for each in spare):
                self._refuse.add("message", message.cursor, what=what)

    def _reads(self, taken: Message, sent: Message) -> bool:
        self._embedded.settle()
        report = self._report
        kept = report.result, report.reported, self._embedded.reached
        report.result, report.reported, self._embedded.reached = Comparison(), set(), 0
        self._message(taken, sent, "")
        self._embedded.settle()
        trial = report.result
        report.result, report.reported, self._embedded.reached = kept
        return not trial.findings

    def _message(self, taken: Message, sent: Message, what: str) -> None:
        encodings = [each.content_type.partition(";")[0].strip().lower() for each in (taken, sent)]
        if all(encodings) and encodings[0] != encodings[1]:
            at = (setting(each.cursor, "contentType") for each in (taken, sent))
            where = (each if each.present else each.document.raw("defaultContentType") for each in at)
            self._refuse.add("encoding", *where, sides=tuple(encodings), what=what)
            return
        self._transport.unchanged("bindings", taken.cursor, sent.cursor, what)
        # One that is new breaks nobody.
        if setting(taken.cursor, "correlationId").present and (
            self._report.direction == "forward" or setting(sent.cursor, "correlationId").present
        ):
            self._transport.unchanged("correlationId", taken.cursor, sent.cursor, what, "CORRELATION_ID")
        self._payload(taken.payload, sent.payload, what)
        self._payload(taken.headers, sent.headers, f"the headers of {what}", headers=True)

    def _payload(self, taken: Payload, sent: Payload, what: str, *, headers: bool = False) -> None:
        at = taken.cursor, sent.cursor
        if taken.language != sent.language:
            self._refuse.add("encoding", *at, sides=(taken.language, sent.language), what=what)
        elif taken.language == "JSON":
            # A message that declares no headers still has a set of them.
            written = (
                sent.cursor._replace(value={"type": "object"}) if headers and not sent.cursor.present else sent.cursor
            )
            self._embedded.compare(taken.cursor, written, what)
        elif taken.cursor.followed().value != sent.cursor.followed().value:
            try:
                reader, writer = taken.parse(), sent.parse()
            except InvalidSchema as error:
                self._refuse.add("undecided", *at, what=what, reason=str(error))
                return
            if reader and writer:
                candidate = self._report.sides(taken, sent)[0]
                self._embedded.compare_parsed(reader, writer, what, candidate.cursor.followed().pointer)
            else:
                self._refuse.add("undecided", *at, what=what, reason=f"there is no {taken.language} schema to read")
