"""The one place where the registry's features are joined to its core. Each list runs in its order."""

from schemary.registry.apicurio import catalog, rules
from schemary.registry.consumers import users, verdicts
from schemary.registry.engine.state import Wiring
from schemary.registry.pulsar import declarations, encodings, policies
from schemary.registry.security import access
from schemary.registry.subjects import admission, associations, compatibility, deleting, lint
from schemary.registry.subjects.hooks import Check, Guard, Hooks
from schemary.registry.subjects.rules import check_rules
from schemary.registry.tables import TABLES, TELEMETRY
from schemary.registry.topics import sightings
from schemary.registry.usage.admission import check_stored_records

ADMISSION_CHECKS = (
    Check(admission.check_name),
    Check(policies.check_auto_update),
    Check(associations.check_admission),
    Check(rules.check_admission),
    Check(compatibility.check_reserved_fields, compares=True),
    Check(compatibility.check_always_incompatible, compares=True),
    Check(declarations.check_type, compares=True, conclusive=True),
    Check(encodings.check_encoding, compares=True),
    Check(compatibility.check_level, compares=True),
    Check(verdicts.check_admission, forceable=True),
    Check(check_stored_records, forceable=True),
    Check(check_rules, forceable=True),
    Check(lint.check_lint, forceable=True),
)
"""What a schema has to pass to become a live version, and what every dialect's compatibility check reports."""

DELETE_GUARDS = (
    Guard(associations.guard_deletion),
    Guard(deleting.guard_references),
    Guard(sightings.guard_deletion, forceable=True, for_records=True),
    Guard(users.guard_records, forceable=True, for_records=True),
    Guard(users.guard_declarations, forceable=True),
)
"""What has to agree before any version is deleted."""

HOOKS = Hooks(
    admission_checks=ADMISSION_CHECKS,
    delete_guards=DELETE_GUARDS,
    after_register=(declarations.store,),
    before_erase=(sightings.erase,),
    reserved_labels=(catalog.draft_labels,),
    version_in_use=(catalog.is_in_use,),
    users_of=users.described,
)

WIRING = Wiring(TABLES, access, HOOKS, TELEMETRY)
