import asyncio
from functools import partial

import pytest

from schemary.gateway.validation.codec_probe import CodecProbe
from tests.support.slow_build import spend


@pytest.mark.parametrize(("seconds", "passes"), [(0.8, True), (1.2, False)])
def test_a_validator_may_take_a_second_of_processor_time_to_build(seconds, passes):
    assert asyncio.run(CodecProbe().passes(b"slow", 100, partial(spend, seconds))) == passes
