import pytest

from schemary.formats.text.lines import Lines

JSON = '{\n\t"né": "}é\\"",\n\t"a/b": [1, {"x": null},\n\t  {"y": []}]\n}\n'
YAML = 'né: "}é"\na/b:\n  - 1\n  - é: 2\n    x: null\n'


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("text", "pointer", "expected"),
    [
        (JSON, "", (1, 1)),
        (JSON, "/a~1b", (3, 2)),
        (JSON, "/a~1b/1/x", (3, 14)),
        (JSON, "/a~1b/2", (4, 4)),
        (JSON, "/a~1b/2/y/0/gone", (4, 5)),
        ('/* a: {\n */ {"u": "//", // b\n "b": 1}', "/b", (3, 2)),
        (YAML, "/a~1b", (2, 1)),
        (YAML, "/a~1b/1/x", (5, 5)),
        (YAML, "/a~1b/7", (2, 1)),
        ('"é": 1\n"b": {é: 1, c: 2}', "/b/c", (2, 13)),
        ("{ not: [closed", "/not", (1, 1)),
    ],
)
def test_a_pointer_gives_the_line_and_column_of_its_key_or_item(saved, text, pointer, expected):
    assert Lines(saved(text)).of(pointer) == expected
