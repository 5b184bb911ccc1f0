"""Whether consumers on one version of a document read what producers on another send.

Messages are records, so backward means that the candidate reads, whichever side the application itself is on.
"""

from schemary.formats.documents.apidoc.embedded import Embedded
from schemary.formats.documents.asyncapi.channels import Message, Messaging, Payload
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
    walk = _Walk(report, embedded)
    reader, writer = report.sides(candidate, earlier)
    for key, channel in writer.channels.items():
        if key in reader.channels:
            walk.messages(reader.channels[key].messages, channel.messages, f" on {channel.address}")
        elif direction == "backward":  # Old consumers never subscribe to a new channel.
            report.refuse("channel", channel.cursor.pointer, address=channel.address)
    if not (reader.channels or writer.channels):
        shared = {name: each for name, each in writer.named_messages.items() if name in reader.named_messages}
        walk.messages(reader.named_messages, writer.named_messages if direction == "backward" else shared, "")
    embedded.settle()
    return report.result


class _Walk:
    def __init__(self, report: Report, embedded: Embedded) -> None:
        self._report, self._embedded = report, embedded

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
                self._report.refuse("message", message.cursor.pointer, what=what)

    def _reads(self, taken: Message, sent: Message) -> bool:
        self._embedded.settle()
        kept, self._report.result = self._report.result, Comparison()
        self._message(taken, sent, "")
        self._embedded.settle()
        trial, self._report.result = self._report.result, kept
        return not trial.findings

    def _message(self, taken: Message, sent: Message, what: str) -> None:
        encodings = [each.content_type.partition(";")[0].strip().lower() for each in (taken, sent)]
        if all(encodings) and encodings[0] != encodings[1]:
            self._report.refuse("encoding", taken.cursor.pointer, *encodings, what=what)
            return
        self._payload(taken.payload, sent.payload, what)
        self._payload(taken.headers, sent.headers, f"the headers of {what}", headers=True)

    def _payload(self, taken: Payload, sent: Payload, what: str, *, headers: bool = False) -> None:
        path = taken.cursor.pointer
        if taken.language != sent.language:
            self._report.refuse("encoding", path, taken.language, sent.language, what=what)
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
                self._report.refuse("undecided", path, what=what, reason=error)
                return
            if reader and writer:
                candidate = self._report.sides(taken, sent)[0]
                self._embedded.compare_parsed(reader, writer, what, candidate.cursor.followed().pointer)
            else:
                self._report.refuse("undecided", path, what=what, reason=f"there is no {taken.language} schema to read")
