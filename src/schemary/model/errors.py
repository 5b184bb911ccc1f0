"""What can be wrong with a name, a setting or a data contract."""

from schemary.errors import SchemaryError


class Invalid(SchemaryError):
    """The request makes no sense, whatever the registry holds."""


class InvalidSubject(Invalid):
    pass


class InvalidRuleSet(Invalid):
    pass
