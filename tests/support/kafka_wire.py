"""Kafka's protocol by hand, for what real clients will not send and real brokers will not answer on demand."""

import socket
import socketserver
import ssl
import struct
import threading

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from kafka.protocol.api_header import ResponseClassRegistry
from kafka.protocol.metadata import MetadataRequest, MetadataResponse
from kafka.protocol.producer import ProduceRequest, ProduceResponse

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}


def batch(*values, key=None, headers=(), codec="none", producer=-1, sequence=-1):
    epoch = -1 if producer < 0 else 0
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], 0, producer, epoch, sequence, 1 << 30)
    for offset, value in enumerate(values):
        builder.append(offset, None, key, value, list(headers))
    return bytes(builder.build())


def produce_request(batches, *, acks=-1, version=9):
    """`batches` maps (topic, partition) to a batch."""
    topics = {}
    for (topic, partition), data in batches.items():
        topics.setdefault(topic, []).append(
            ProduceRequest.TopicProduceData.PartitionProduceData(index=partition, records=data)
        )
    data = [ProduceRequest.TopicProduceData(name=name, partition_data=parts) for name, parts in topics.items()]
    return ProduceRequest(transactional_id=None, acks=acks, timeout_ms=30_000, topic_data=data, version=version)


def outcomes(reply):
    return {(topic.name, part.index): part for topic in reply.responses for part in topic.partition_responses}


def framed(data):
    return struct.pack(">i", len(data)) + data


def read_frame(stream):
    """None at the end of the stream."""
    start = stream.read(4)
    return stream.read(int.from_bytes(start)) if start else None


class Wire:
    def __init__(self, port, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.stream = self.socket.makefile("rb")
        self.sent = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def encode(self, request):
        self.sent += 1
        request.with_header(correlation_id=self.sent, client_id="tests")
        return bytes(request.encode(header=True, framed=True))

    def send(self, *requests):
        self.socket.sendall(b"".join(map(self.encode, requests)))

    def receive(self, request):
        reply_class = ResponseClassRegistry.get_response_class(request.header)
        reply = reply_class.decode(read_frame(self.stream), header=True)
        assert reply.header.correlation_id == request.header.correlation_id
        return reply

    def ask(self, request):
        self.send(request)
        return self.receive(request)

    def produce(self, topic, data, **options):
        return outcomes(self.ask(produce_request({(topic, 0): data}, **options)))[topic, 0]

    def brokers(self, version=9):
        reply = self.ask(MetadataRequest(topics=[], version=version))
        return {broker.node_id: (broker.host, broker.port) for broker in reply.brokers}

    def is_closed(self):
        try:
            return self.stream.read(1) == b""
        except (ConnectionResetError, ssl.SSLError):
            return True


class ScriptedBroker(socketserver.ThreadingTCPServer):
    """Accepts every batch and keeps it. `answers` maps an API key to a function from a frame to the reply's frame."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.cluster = {1: self.port}
        self.frames, self.batches = [], []
        self.produce_extras = {}
        self.answers = {0: self._produce, 3: self._metadata}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def _metadata(self, frame):
        make = MetadataResponse.MetadataResponseBroker
        brokers = [make(node_id=id, host="127.0.0.1", port=port, rack="r") for id, port in self.cluster.items()]
        return reply_to(frame, MetadataResponse, brokers=brokers, topics=[], cluster_id="scripted")

    def _produce(self, frame):
        request = ProduceRequest.decode(frame, version=version_of(frame), header=True)
        make, topics = ProduceResponse.TopicProduceResponse, []
        for topic in request.topic_data:
            self.batches += [part.records for part in topic.partition_data]
            parts = [make.PartitionProduceResponse(index=part.index) for part in topic.partition_data]
            topics.append(make(name=topic.name, partition_responses=parts))
        return reply_to(frame, ProduceResponse, responses=topics, **self.produce_extras) if request.acks else None


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        try:
            while (frame := read_frame(self.rfile)) is not None:
                self.server.frames.append(frame)
                if not (answer := self.server.answers.get(int.from_bytes(frame[:2]))):
                    return  # As Kafka hangs up on a request that it does not know.
                if (reply := answer(frame)) is not None:
                    self.wfile.write(framed(reply))
        except ConnectionError:
            pass


def version_of(frame):
    return int.from_bytes(frame[2:4])


def reply_to(frame, reply_class, **fields):
    reply = reply_class(version=version_of(frame), **fields)
    reply.with_header(correlation_id=int.from_bytes(frame[4:8]))
    return bytes(reply.encode(header=True))
