"""Hypothesis's profiles, and what property tests share.

`quick` tries the same examples in every run. `--hypothesis-profile=long` tries new ones, 50 times as many.
"""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_QUICK_EXAMPLES = 100

settings.register_profile(
    "quick",
    max_examples=_QUICK_EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=50 * _QUICK_EXAMPLES, derandomize=False, print_blob=True
)
settings.load_profile("quick")

# Hypothesis picks only the seed. If it made every choice, it could shrink a failure, but a schema would cost several
# times as much, and many would be repeats.
RANDOMS = st.randoms(use_true_random=True)


def examples(count):
    """A decorator: try `count` examples in a quick run, and proportionately more in a long one."""
    return settings(max_examples=count * settings().max_examples // _QUICK_EXAMPLES)
