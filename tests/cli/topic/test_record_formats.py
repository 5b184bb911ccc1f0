from io import BytesIO

import pytest

from schemary.cli.options import BadDuration
from schemary.cli.topic.offsets import BadOffset, parse_range
from schemary.cli.topic.record_input import BadInput, RecordReader, Stream
from schemary.cli.topic.template import BadTemplate

MAY_DAY = 1714521600000


def read(template, data, chunk=1000, **options):
    """Each record as its key and value, or as the number of a bad one."""
    chunks = (data[start : start + chunk] for start in range(0, len(data), chunk))
    records = RecordReader(template, **options).records(Stream(read=lambda: next(chunks, b"")))
    return [n if isinstance(fields, BadInput) else (fields.get("k"), fields.get("v")) for n, fields in records]


@pytest.mark.parametrize("chunk", [1, 3, 1000])
@pytest.mark.parametrize(
    ("template", "data", "json", "records"),
    [
        (r"%v\n", b"a\n\nb", "", [(None, b"a"), (None, b""), (None, b"b")]),
        (r"%k %v\n", b"a b c\nlone\nd e\n", "", [(b"a", b"b c"), 2, (b"d", b"e")]),
        (r"%k{hex}\t%v{base64}\n", b"61\tYg==\nzz\tYg==\n", "", [(b"a", b"b"), 2]),
        ("%k=%v;", b"a=b\n;c=d;", "", [(b"a", b"b\n"), (b"c", b"d")]),
        ("%K{big16}%V{1}%k%v", b"\0\2abc\0\0d\0\5e", "", [(b"ab", b"c"), (b"", b"d"), 3]),
        ("%v", b"all\nof it", "", [(None, b"all\nof it")]),
        ("%v{json}", b'{"a": "}\\""}\n[1,\n2] 34\n', "", [(None, b'{"a": "}\\""}'), (None, b"[1,\n2]"), (None, b"34")]),
        ("%v{json}", b'"a\\\\"[] "open', "", [(None, b'"a\\\\"'), (None, b"[]"), 3]),
        ("%v{json}", b"true]", "", [(None, b"true"), 2]),
        ("%v{json}", b"[1 <2>]", "", [1]),
        ("%v{json}", b'{"a": [1]', "", [1]),
        (r"%v{json}\n", b'{"a":\n1}\n\n2\n\n', "", [(None, b'{"a":\n1}'), (None, b"2")]),
        (r"%k %v\n", b'{"a": "b c"} {"d": 1}\n', "kv", [(b'{"a": "b c"}', b'{"d": 1}')]),
        (r"%v\n", b"\xef\xbb\xbf1\r\n\r\n2\r\n", "v", [(None, b"1"), (None, b"2")]),
        (r"%v\n", b'{\n "a": 1\n}\n{\n2\n', "v", [(None, b'{\n "a": 1\n}'), (None, b"{"), (None, b"2")]),
    ],
)
def test_input_is_read_by_its_format_however_it_arrives(template, data, json, records, chunk):
    assert read(template, data, chunk, json=json) == records


@pytest.mark.parametrize("template", ["", "text", "%v%", "%z", "%k%v", "%v{", "%v{rot13}", r"%v\q", "%h{%k }"])
def test_a_bad_format_is_refused(template):
    with pytest.raises(BadTemplate):
        RecordReader(template)


@pytest.mark.parametrize(
    ("text", "start", "stop"),
    [
        ("oldest", ("start", 0), None),
        ("-3", ("end", -3), None),
        ("+3", ("start", 3), None),
        ("5:", ("offset", 5), None),
        ("0-9", ("offset", 0), ("offset", 9)),
        (":end", ("start", 0), ("end", 0)),
        ("@2024-05-01:1h", ("time", MAY_DAY), ("time", MAY_DAY + 3_600_000)),
        ("@2024-05-01T00:00:00.5Z:end", ("time", MAY_DAY + 500), ("end", 0)),
        ("@:1714521600", ("start", 0), ("time", MAY_DAY)),
    ],
)
def test_offsets_are_rpks(text, start, stop):
    assert parse_range(text) == (start, stop)


@pytest.mark.parametrize("text", ["", "soon", "9:5", "@", "@end", "@2024-13-01", "@5parsecs"])
def test_a_bad_offset_is_refused(text):
    with pytest.raises((BadOffset, BadDuration)):
        parse_range(text)


@pytest.mark.parametrize(
    ("template", "frame"), [(r"%v\n", b"%b\n"), ("%v{json}", b'"%b"'), ("%v{json}", b"%b"), ("%V %v", b"%b")]
)
def test_a_record_may_be_as_large_as_the_limit(monkeypatch, template, frame):
    monkeypatch.setattr("schemary.cli.topic.record_input.MAX_RECORD", 1 << 20)

    def outcome(size):
        value = frame % (b"1" * (size - frame.count(b'"')))
        chunks = BytesIO(b"%d %b" % (size, value) if "%V" in template else value)
        try:
            ((_, fields),) = RecordReader(template).records(Stream(read=lambda: chunks.read(1 << 18)))
        except BadInput as error:
            fields = error
        return str(fields) if isinstance(fields, BadInput) else len(fields["v"])

    assert outcome(1 << 20) == 1 << 20
    assert "limit of 1 MB" in outcome((1 << 20) + 1)


def test_the_limit_holds_for_a_record_on_many_lines(monkeypatch):
    monkeypatch.setattr("schemary.cli.topic.record_input.MAX_RECORD", 1 << 20)
    with pytest.raises(BadInput, match="limit of 1 MB"):
        read(r"%v\n", b"[\n" + (b" " * 1023 + b"\n") * 1024 + b"]\n", json="v")
