from hypothesis import given
from hypothesis import strategies as st

from schemary.model import names

contexts = st.sampled_from([".", ".a", ".a.b"])
bare_names = st.text("ab:.", min_size=1, max_size=6).filter(lambda name: not name.startswith(":."))


@given(contexts, contexts, bare_names)
def test_a_name_made_relative_to_any_context_means_the_same_subject_there(own, reader, name):
    subject = names.qualify(own, name)
    assert names.split(subject) == (own, name)
    assert names.within(reader, names.relative_to(reader, subject)) == subject


@given(contexts, st.text("a:.", max_size=9))
def test_what_a_client_sends_is_the_subject_that_the_server_reads(context, typed):
    assert names.canonical(names.in_context(context, typed)) == names.within(context, typed)


def test_the_default_context_is_dropped_from_a_stored_name_and_kept_in_a_sent_one():
    assert names.within(".staging", ":.:orders") == "orders"
    assert names.in_context(".staging", ":.:orders") == ":.:orders"
    assert names.relative_to(".staging", "orders") == ":.:orders"
