"""No message here holds key material or a credential."""

from schemary.errors import SchemaryError


class KmsError(SchemaryError):
    """A DEK could not be wrapped or unwrapped."""


class NoCredentials(KmsError):
    """The KMS was not asked, since there is nothing to sign in with."""


class WrongKey(KmsError):
    """The ciphertext was made with another key, is damaged, or is no ciphertext."""
