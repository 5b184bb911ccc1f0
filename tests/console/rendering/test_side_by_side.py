import json

from hypothesis import given
from hypothesis import strategies as st

from schemary.console.rendering.highlighting import highlighted
from schemary.console.rendering.json_layout import laid_out, snug_json
from schemary.console.rendering.side_by_side import drawn, matched
from tests.support.properties import RANDOMS, examples


def side_by_side(old, new, *, whole):
    return drawn(matched(old, new, json=False, whole=whole), old, new, "text")


def longest_common(old, new):
    row = [0] * (len(new) + 1)
    for line in old:
        above, row = row, [0]
        for at, other in enumerate(new):
            row.append(above[at] + 1 if line == other else max(above[at + 1], row[-1]))
    return row[-1]


LINES = st.text("abcd", max_size=25).map(list)


@examples(300)
@given(LINES, LINES)
def test_both_texts_are_shown_whole_with_the_fewest_lines_marked(old, new):
    rows = side_by_side(old, new, whole=True)
    assert [row.old.html.striptags() for row in rows if row.old] == old
    assert [row.new.html.striptags() for row in rows if row.new] == new
    assert sum(not row.changed for row in rows) == longest_common(old, new)


def test_texts_longer_than_one_window_stay_aligned():
    old = [f"line {number}" for number in range(26_000)]
    rows = side_by_side(old, old[:9_990] + old[10_020:25_000] + ["new"] + old[25_000:], whole=False)
    assert [row.old.number for row in rows if row.changed and row.old] == list(range(9_991, 10_021))
    assert [row.new.html for row in rows if row.changed and row.new] == ["new"]


@examples(300)
@given(RANDOMS)
def test_laying_out_and_colouring_json_changes_none_of_it(rng):
    def value(depth):
        kind = rng.randrange(3 if depth else 1)
        items = [value(depth - 1) for _ in range(rng.randrange(4))] if kind else []
        return (
            rng.choice([1, None, "[", "]", "<a>", "\n", '"{', "\u2028"]),
            items,
            {str(item): item for item in items},
        )[kind]

    document = value(4)
    assert json.loads(highlighted(laid_out(json.dumps(document))).striptags()) == document
    assert json.loads(snug_json(document)) == document
