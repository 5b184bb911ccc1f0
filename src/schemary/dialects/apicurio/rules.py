"""Rules on the registry, on a group and on an artifact."""

from schemary.api.apicurio import ArtifactRule, RuleType
from schemary.dialects.apicurio.requests import ARTIFACT, GROUP, address_in, context_in, group_in
from schemary.model import names
from schemary.registry.apicurio import catalog, groups, rules
from schemary.registry.engine.caller import Action
from schemary.registry.engine.transaction import Transaction
from schemary.web.errors import BadRequest
from schemary.web.request import Request
from schemary.web.routes import Routes, on_subject

SEE, CHANGE = on_subject("describe_configs"), on_subject("alter_configs")


def routes_of(generation: int) -> Routes:
    routes = Routes()
    every = [f"{owner}/rules" for owner in ("/admin", ARTIFACT, *([GROUP] if generation == 3 else []))]
    one = [path + "/{ruleType}" for path in every]

    def shown(tx: Transaction, scope: str, rule: RuleType) -> ArtifactRule:
        value = rules.get(tx, scope, rule)
        return ArtifactRule(value, rule_type=rule) if generation == 3 else ArtifactRule(value, type=rule)

    @routes.add("GET", every, SEE, reply=list[RuleType])
    def list_rules(tx: Transaction, request: Request) -> list[RuleType]:
        """List the rules that are set here, and not those inherited."""
        return list(rules.own(tx, _scope(tx, request, "describe_configs")[0]))

    @routes.add("POST", every, CHANGE, body=ArtifactRule)
    def create_rule(tx: Transaction, request: Request) -> None:
        """Set a rule that is not yet set here. It binds every API."""
        (scope, format), body = _scope(tx, request, "alter_configs"), request.json(ArtifactRule)
        if (rule := body.rule_type or body.type) is None:
            raise BadRequest(f"The rule needs a {'ruleType' if generation == 3 else 'type'}.")
        rules.create(tx, scope, rule, body.config, format)

    @routes.add("DELETE", every, CHANGE)
    def delete_rules(tx: Transaction, request: Request) -> None:
        """Delete the rules that are set here."""
        rules.delete_all(tx, _scope(tx, request, "alter_configs")[0])

    @routes.add("GET", one, SEE, reply=ArtifactRule)
    def get_rule(tx: Transaction, request: Request) -> ArtifactRule:
        """Get a rule."""
        return shown(tx, _scope(tx, request, "describe_configs")[0], _rule(request))

    @routes.add("PUT", one, CHANGE, body=ArtifactRule, reply=ArtifactRule)
    def update_rule(tx: Transaction, request: Request) -> ArtifactRule:
        """Change a rule that is set here."""
        scope, format = _scope(tx, request, "alter_configs")
        rules.update(tx, scope, _rule(request), request.json(ArtifactRule).config, format)
        return shown(tx, scope, _rule(request))

    @routes.add("DELETE", one, CHANGE)
    def delete_rule(tx: Transaction, request: Request) -> None:
        """Delete a rule, so that the inherited one applies."""
        rules.update(tx, _scope(tx, request, "alter_configs")[0], _rule(request), None)

    return routes


def _scope(tx: Transaction, request: Request, action: Action) -> tuple[str, str | None]:
    """And the artifact's format, if it is one."""
    if "artifactId" in request.params:
        catalog.require(tx, action, where := address_in(request))
        return where.subject, catalog.artifact(tx.state, where.subject).format
    if "groupId" in request.params:
        return groups.scope(tx, context_in(request), group_in(request)), None
    return names.qualify(context_in(request)), None


def _rule(request: Request) -> RuleType:
    for rule in rules.RULE_TYPES:
        if rule == request.params["ruleType"].upper():
            return rule
    raise BadRequest(
        f"There is no rule type '{request.params['ruleType']}'. The types are {', '.join(rules.RULE_TYPES)}."
    )
