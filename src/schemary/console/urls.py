"""The console's URLs."""

from urllib.parse import quote, urlencode

ROOT = "/ui"


def url(*segments: str | int, **query: object) -> str:
    """Each segment stays one segment. Empty and false query values are left out, and True is 1."""
    # A browser resolves `.` and `..` however they are encoded, so those get an ending that `routing.match` drops.
    parts = [f"{segment};" if segment in (".", "..") else quote(str(segment), safe=":") for segment in segments]
    given = {k: 1 if v is True else v for k, v in query.items() if v is not None and v is not False and v != ""}
    return "/".join([ROOT, *parts]) + ("?" + urlencode(given, doseq=True) if given else "")
