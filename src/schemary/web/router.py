"""From a raw path to its route. Segments are split before they are decoded, since subjects contain `%2F`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from schemary.web.errors import BadRequest, NoRoute, WrongMethod
from schemary.web.routes import Api, Route

_CONTEXT = re.compile("^/contexts/[^/]+")


class Endpoint:
    """A route as one API serves it, with its metrics."""

    __slots__ = ("api", "durations", "route", "seconds", "statuses")

    def __init__(self, api: Api, route: Route) -> None:
        self.api, self.route = api, route
        self.statuses: defaultdict[int, int] = defaultdict(int)
        self.durations: defaultdict[int, int] = defaultdict(int)
        self.seconds = 0.0


class _Template(NamedTuple):
    endpoint: Endpoint
    words: Sequence[str | None]
    """A segment's text, or None where it is a parameter."""
    parameters: Sequence[tuple[str, int]]
    """Each one's name and place."""


class _Step:
    """Where a path has led so far. Each next segment leads to one step, so matching never goes back."""

    __slots__ = ("by_word", "ends", "otherwise")

    def __init__(self, templates: Sequence[_Template], depth: int) -> None:
        """`templates` are those that fit the first `depth` segments, the preferred ones first."""
        self.ends = {t.endpoint.route.method: t for t in reversed(templates) if len(t.words) == depth}
        longer = [t for t in templates if len(t.words) > depth]

        def after(word: str | None) -> _Step:
            return _Step([t for t in longer if t.words[depth] in (word, None)], depth + 1)

        self.by_word = {word: after(word) for word in {t.words[depth] for t in longer} if word}
        self.otherwise: _Step = after(None) if templates else self


class Router:
    def __init__(self, apis: Sequence[Api]) -> None:
        self.endpoints = [Endpoint(api, route) for api in apis for route in api.routes]
        self._apis = apis
        templates = [_template(prefix, endpoint) for endpoint in self.endpoints for prefix in endpoint.api.prefixes]
        # A word wins over a parameter, and among equals the route that was declared first.
        self._start = _Step(sorted(templates, key=lambda t: [word is None for word in t.words]), 0)

    def match(self, method: str, raw_path: bytes) -> tuple[Endpoint, Mapping[str, str]]:
        """The endpoint, and the path's parameters."""
        try:
            path = raw_path.decode()
            segments = path.strip("/").split("/")
            if "%" in path or "" in segments:
                segments = [unquote(segment, errors="strict") for segment in segments if segment]
        except UnicodeDecodeError:
            raise BadRequest("The path is not valid UTF-8") from None
        step = self._start
        for segment in segments:
            step = step.by_word.get(segment, step.otherwise)
        if found := step.ends.get("GET" if method == "HEAD" else method):
            values = {}
            for name, place in found.parameters:
                values[name] = segments[place]
            return found.endpoint, values
        if step.ends:
            raise WrongMethod("HTTP 405 Method Not Allowed", {"Allow": ", ".join(sorted(step.ends))})
        raise NoRoute("HTTP 404 Not Found")

    def api_for(self, raw_path: bytes) -> Api:
        """Whose errors a path that matches no route gets."""
        path = raw_path.decode(errors="replace")
        path = _CONTEXT.sub("/contexts/{context}", path, count=1)
        choices = [(len(prefix), api) for api in self._apis for prefix in api.prefixes if path.startswith(prefix)]
        return max(choices, key=lambda choice: choice[0])[1]


def _template(prefix: str, endpoint: Endpoint) -> _Template:
    segments = [segment for segment in (prefix + endpoint.route.path).split("/") if segment]
    words = [None if segment.startswith("{") else segment for segment in segments]
    return _Template(endpoint, words, [(segments[place][1:-1], place) for place, word in enumerate(words) if not word])
