from schemary.dialects.native.api import NATIVE
from schemary.runtime.workers import Busy
from schemary.web.app import _refusal


def test_a_busy_server_says_when_to_try_again():
    reply = _refusal(NATIVE, Busy("Too many jobs are waiting."), "127.0.0.1")
    assert (reply.status, reply.all_headers["retry-after"]) == (503, "1")
