import re

import yaml
from hypothesis import given
from hypothesis import strategies as st

from schemary.transfer.git.yaml_edits import edited

TEXT = """\
# top
a: &shared
    b: {c: 1}  # beside é
    # above
    c:
      - a: "# no comment"  # first
        b: |
          text
      - b  # second
b: *shared
c: [a,  # within
    b]
"""
KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.sampled_from([1, "b", "x: #y", "two\nlines"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(st.dictionaries(KEYS, VALUES, min_size=1))
def test_any_change_is_made_and_keeps_every_comment(new):
    text = edited(TEXT, yaml.safe_load(TEXT), new)
    assert yaml.safe_load(text) == new
    assert all(comment in text for comment in re.findall(r'(?<!")# .*', TEXT))


def test_only_the_changed_value_is_written():
    text = TEXT.replace("*shared", "1")
    changed = text.replace("{c: 1}", "{c: 2}")
    assert edited(text, yaml.safe_load(text), yaml.safe_load(changed)) == changed
