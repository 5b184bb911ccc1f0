"""Why a request got no reply. No message here holds a secret, or a URL's path or query."""

import ssl
from http.client import HTTPException, IncompleteRead

from schemary.errors import SchemaryError


class OutgoingError(SchemaryError):
    pass


class BadUrl(OutgoingError):
    pass


class BadProxy(OutgoingError):
    """A proxy variable cannot be used."""


class ReplyTooLarge(OutgoingError):
    pass


class NoReply(OutgoingError):
    """Its text is the cause alone, such as "timed out". `sent` is whether the request may have arrived."""

    def __init__(self, cause: str, *, sent: bool) -> None:
        super().__init__(cause)
        self.sent = sent


def cause_of(error: OSError | HTTPException) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {str(getattr(error, 'reason', None) or error).lower().replace('_', ' ')}"
        case TimeoutError():
            return "timed out"
        case ConnectionResetError() | IncompleteRead():
            return "it closed the connection"
        case OSError():
            return (error.strerror or str(error)).lower()
    return "its answer is not HTTP; does it expect TLS?"
