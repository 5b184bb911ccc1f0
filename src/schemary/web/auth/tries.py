"""The rate limit on wrong passwords, for one user at one client address.

Once the tries are used up, refusing every password would let a guesser lock a producer out, and answering the right
one at once would let the guesser go on at full speed. So a connection that has authenticated carries on, until a wrong
password arrives on it. Every other request waits its turn, right or wrong, and the turns come slowly.
"""

import time

from schemary.web.errors import Throttled

TRIES = 5
TRIES_PER_PROXY = 30
"""For all the addresses that an untrusted peer claims to forward for, since it may be making them up."""
TRY_SECONDS = 60
TURNS_PER_SECOND = 5
LONGEST_WAIT_SECONDS = 10
_CONNECTIONS = 256


class Tries:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._taken: list[float] = []
        self._ports: dict[int, None] = {}
        self._next_turn = 0.0

    @property
    def used_up(self) -> bool:
        return len(self._taken) >= self._limit and time.monotonic() - self._taken[0] < TRY_SECONDS

    def take(self) -> float:
        self._taken = [*self._taken[1 - self._limit :], time.monotonic()]
        return self._taken[-1]

    def give_back(self, taken: float) -> None:
        if taken in self._taken:
            self._taken.remove(taken)

    def admits(self, port: int) -> bool:
        """Whether a password that has worked before may be accepted at once. This runs for every request."""
        if port in self._ports:
            return True
        if self.used_up:
            return False
        self.trust(port)
        return True

    def trust(self, port: int) -> None:
        if len(self._ports) >= _CONNECTIONS:
            del self._ports[next(iter(self._ports))]
        if port:
            self._ports[port] = None

    def distrust(self, port: int) -> None:
        """A proxy may send a guesser's requests over a connection that a producer's request has used."""
        self._ports.pop(port, None)

    def require_room(self) -> None:
        if self._next_turn - time.monotonic() > LONGEST_WAIT_SECONDS:
            raise self.refusal()

    def take_turn(self) -> float:
        """The seconds until it comes."""
        now = time.monotonic()
        self._next_turn = max(self._next_turn, now) + 1 / TURNS_PER_SECOND
        return self._next_turn - now

    def refusal(self) -> Throttled:
        wait = max(1, int(TRY_SECONDS - (time.monotonic() - min(self._taken, default=0))) + 1)
        return Throttled(f"Authentication has failed too often. Try again in {wait} s.", {"Retry-After": str(wait)})
