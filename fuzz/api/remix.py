"""Schemathesis's cases again, with names that exist, since a random name rarely gets past 404.

A case whose reply is of a new kind is kept, and edited further.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from random import Random
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from fuzz.api.stock import EXAMPLES, HEADERS, KNOWN
from fuzz.mutations import ODD_JSON, json_edit, places
from tests.support.server import Answer

_ODD = (*ODD_JSON, "\ud800", "\n", "%", "..", "²", "x" * 2001, "9" * 5000, "9999-12-31T23:59:59-23:59")
_WEIGHTS = {"DELETE": 1, "GET": 3}
"""Against 8 for the methods with a body, which have more to them. Deletes use up the stock."""
_MIGRATION = "/api/v1/migration"
_PARTICULARS = re.compile(r"""'.*|`.*|\\".*|\d+""")


class Case(NamedTuple):
    method: str
    path: str
    params: dict[str, Any]
    query: dict[str, Any]
    body: Any
    headers: dict[str, Any] = {}


class Remixer:
    def __init__(self, cases: Iterable[Case], chance: Random, *, receiver: str, archive: bytes) -> None:
        """Every webhook gets `receiver` for its URL, and every KEK is local. `archive` is an export of Apicurio's."""
        self._chance, self._receiver = chance, receiver
        self._generated: dict[tuple[str, str], list[Case]] = defaultdict(list)
        self._examples: dict[tuple[str, str], list[Case]] = defaultdict(list)
        for example in EXAMPLES:
            self._examples[example[:2]].append(Case(*example))
        fields: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for case in cases:
            self._generated[case[:2]].append(case)
            # Most generated bodies are nearly empty, so each route also gets some that hold every field seen so far.
            if isinstance(case.body, dict):
                fields[case[:2]] |= {
                    name: value for name, value in case.body.items() if name.isidentifier() and name.isascii() and value
                }
                self._generated[case[:2]].append(case._replace(body=dict(fields[case[:2]])))
        self._routes = [route for route in self._generated for _ in range(_WEIGHTS.get(route[0], 8))]
        self.kept: dict[tuple[str, str], dict[tuple[int, str], Case]] = defaultdict(dict)
        self._known = defaultdict(list, {name: list(values) for name, values in KNOWN.items()})
        self._rows: list[list[Any]] = []
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            self._entries = {name: files.read(name) for name in files.namelist()}
        self._edit_entry = json_edit([data for name, data in self._entries.items() if name.endswith(".json")])

    def next(self) -> Case:
        chance, route = self._chance, self._chance.choice(self._routes)
        worst = chance.choice((0, 0, 299, 299, 299, 599))
        kept = [case for (status, _), case in self.kept[route].items() if status <= worst]
        fresh = self._examples[route] if chance.random() < 0.5 else []
        base, other = chance.choice(kept or fresh or self._generated[route]), chance.choice(self._generated[route])
        parts = deepcopy(base._asdict())
        if not (kept or fresh):
            self._ground(parts, chance.choice((0.3, 0.7, 1)))
        for _ in range(chance.choice((1, 1, 2, 3) if kept else (0, 1, 1, 2) if fresh else (0, 0, 1))):
            self._edit(parts, deepcopy(other._asdict()))
        if route == ("POST", _MIGRATION) and self._rows and chance.random() < 0.5:
            parts["body"] = {"source": "c", "rows": [self._edited_row()]}
        if chance.random() < 0.03:
            parts["params"]["context"] = chance.choice(KNOWN["context"])
        return Case(**parts)

    def request(self, case: Case) -> tuple[str, str, bytes | None, dict[str, bytes]]:
        """The arguments of `Http.send`."""
        # The OpenAPI document leaves out that most routes are also served under a context.
        path = (
            re.sub("^(/apis/ccompat/v7)?", r"\1/contexts/{context}", case.path)
            if "context" in case.params
            else case.path
        )
        path = re.sub(r"{(\w+)}", lambda name: quote(_bytes(case.params.get(name[1])), safe=""), path)
        query = urlencode([(_bytes(name), _bytes(value)) for name, value in case.query.items()])
        body = case.body
        if isinstance(body, dict) and "url" in body:
            body = body | {"url": self._receiver}
        if isinstance(body, dict) and "kmsType" in body:
            body = body | {"kmsType": "local-kms"}
        if isinstance(body, dict) and isinstance(body.get("stamp"), dict) and self._chance.random() < 0.8:
            # A report whose stamp was seen before is not looked at.
            body = body | {"stamp": body["stamp"] | {"reporter": self._chance.randbytes(8).hex()}}
        if case.path.endswith("/admin/import"):
            data: bytes | None = self._archive()
            case = case._replace(headers={name: "false" for name in HEADERS if "Preserve" in name} | case.headers)
        elif isinstance(body, str) and case.path.startswith("/apis/"):
            data = _bytes(body)
        else:
            data = None if body is None else json.dumps(body).encode()
        headers = {name: re.sub(rb"[\0-\x1f]", b"", _bytes(value)) for name, value in case.headers.items()}
        return case.method, f"{path}?{query}", data, headers

    def learn(self, case: Case, answer: Answer) -> None:
        if answer.status < 300:
            with suppress(ValueError):
                for holder, name in places(answer.json):
                    if isinstance(name, str) and isinstance(holder[name], str | int) and name not in KNOWN:
                        self._known[name][:] = holder[name], *self._known[name][:5]
        if case[:2] == ("GET", _MIGRATION) and answer.status < 300:
            self._rows = answer.json.get("rows") or self._rows
        kind = " ".join(sorted(case.query)[:1]) if answer.status < 300 else _PARTICULARS.sub("", answer.text)[:90]
        self.kept[case[:2]][answer.status, kind] = case

    def _ground(self, parts: dict[str, Any], tidiness: float) -> None:
        """Give known values to fields, and drop the others, each with the chance `tidiness`."""
        chance = self._chance
        for part in ("params", "query", "body"):
            for holder, name in list(places(parts[part])):
                known = None if isinstance(holder[name], dict) else self._known.get(name)
                if known and (part == "params" or chance.random() < 0.8):
                    holder[name] = deepcopy(chance.choice(known))
                elif part != "params" and isinstance(name, str) and chance.random() < tidiness:
                    del holder[name]
        if isinstance(parts["body"], str):
            parts["body"] = chance.choice(chance.choice((KNOWN["schema"], KNOWN["config"])))

    def _edit(self, parts: dict[str, Any], other: dict[str, Any]) -> None:
        chance = self._chance
        filled = [name for name in ("params", "query", "body", "body") if parts[name] or other[name]]
        part = chance.choice(filled or [""])
        if not part or chance.random() < 0.1:
            name = chance.choice(list(HEADERS))
            parts["headers"][name] = chance.choice(HEADERS[name] if chance.random() < 0.7 else _ODD)
            return
        if isinstance(parts[part], dict) and isinstance(other[part], dict) and other[part] and chance.random() < 0.4:
            holder, name = parts[part], chance.choice(list(other[part]))
            self._ground(other, 0.3)
            holder[name] = other[part].get(name)
        elif found := list(places(parts[part])):
            holder, name = chance.choice(found)
            if part != "params" and chance.random() < 0.2:
                del holder[name]
            else:
                holder[name] = deepcopy(chance.choice((chance.random() < 0.6 and self._known.get(name)) or _ODD))
        elif part == "body":
            parts[part] = deepcopy(chance.choice(KNOWN["schema"] if chance.random() < 0.7 else _ODD))

    def _edited_row(self) -> list[Any]:
        """A migration's rows are JSON inside strings, which other edits do not enter."""
        table, key, value, *rest = self._chance.choice(self._rows)
        edited = json_edit([value.encode()])(value.encode(), self._chance)
        return [table, key, edited.decode() if edited else value, *rest]

    def _archive(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as files:
            for name, data in self._entries.items():
                # Other names, or each import would stop at the first artifact that is already there.
                data = re.sub(rb'"artifactId": ?"', b'"artifactId":"imported-', data)
                edited = self._edit_entry(data, self._chance) if self._chance.random() < 0.05 else None
                files.writestr(name, edited or data)
        return packed.getvalue()


def _bytes(value: Any) -> bytes:
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="surrogatepass")
