"""Where a subject's config comes from, so that `plan` can say what a change to a context will do to it."""

from schemary.api.inheritance import Inheritance
from schemary.dialects.confluent.requests import scope_in
from schemary.dialects.confluent.settings import config_body
from schemary.model.inheritance import ONE_BY_ONE
from schemary.registry.engine.freeze import is_frozen
from schemary.registry.engine.schema_rows import Config
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import configuring, severities
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, chain, default_level, group_of, mode_for
from schemary.web.request import Request
from schemary.web.routes import Routes, on_subject

routes = Routes()


@routes.add("GET", "/inheritance/{subject}", on_subject("describe_configs"), reply=Inheritance)
def inheritance(tx: Transaction, request: Request) -> Inheritance:
    """Get the configs that a subject or a context inherits from, nearest first, as they are stored."""
    state, scope = tx.state, scope_in(request)
    configuring.require(tx, "describe_configs", scope)
    configs = list(chain(state, Config, scope))
    if not tx.may("describe_configs", None):
        # The metadata and rules of the farther ones do not reach this subject, so its grant does not cover them.
        configs[1:] = map(_inheritable, configs[1:])
    bodies = {config.scope: config_body(config) for config in configs}
    return Inheritance(
        bodies,
        group_of(state, scope),
        default_level(state, scope),
        severities.by_scope(state, scope),
        always_incompatible=[each.scope for each in configs if each.compatibility_level == ALWAYS_INCOMPATIBLE],
        mode=mode_for(state, scope),
        frozen=is_frozen(state),
    )


def _inheritable(config: Config) -> Config:
    return Config(config.scope, **{name: getattr(config, name) for name in ONE_BY_ONE})
