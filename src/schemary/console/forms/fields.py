"""The values of a query or a form."""

from itertools import pairwise
from urllib.parse import parse_qsl, urlencode

from schemary.web.errors import BadRequest
from schemary.web.request import as_integer

_MAX_FIELDS = 5000


def as_sent(text: str) -> str:
    """A text as it comes back from a field that nobody edited."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Fields:
    def __init__(self, encoded: bytes) -> None:
        try:
            self._pairs = parse_qsl(
                encoded.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MAX_FIELDS
            )
        except ValueError:
            raise BadRequest(f"A form has at most {_MAX_FIELDS} fields.") from None
        self._values: dict[str, list[str]] = {}
        for name, value in self._pairs:
            self._values.setdefault(name, []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def encoded(self, **changes: object) -> str:
        return urlencode(self._values | changes, doseq=True)

    def exact(self, name: str) -> str:
        """With its spaces, as a password or a document needs."""
        return next(iter(self.texts(name)), "")

    def text(self, name: str, default: str = "") -> str:
        return self.exact(name).strip() or default

    def texts(self, name: str) -> list[str]:
        # Browsers send every line break as CRLF.
        return [value.replace("\r\n", "\n") for value in self._values.get(name, [])]

    def required(self, name: str, what: str) -> str:
        if value := self.text(name):
            return value
        raise BadRequest(f"{what} is required.")

    def flag(self, name: str) -> bool:
        return self.text(name) not in ("", "0", "false")

    def integer(self, name: str) -> int | None:
        """None if it is left blank."""
        text = self.text(name)
        if (value := as_integer(text)) is None and text:
            raise BadRequest(f"'{text}' is not a whole number, as the field '{name}' needs.")
        return value

    def groups(self, first: str) -> list["Fields"]:
        """For rows that hold rows of their own: the fields from each one named `first` up to the next."""
        starts = [at for at, (name, _) in enumerate(self._pairs) if name == first]
        return [Fields(urlencode(self._pairs[start:end]).encode()) for start, end in pairwise([*starts, None])]

    def rows(self, *names: str) -> list[tuple[str, ...]]:
        """The rows of a table of inputs with these names, without the blank ones."""
        rows = zip(*(self.texts(name) for name in names), strict=False)
        return [row for row in rows if any(cell.strip() for cell in row)]
