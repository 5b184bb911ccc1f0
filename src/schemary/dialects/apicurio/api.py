"""The two generations of the dialect, each also served for any context."""

from schemary.api.apicurio import V2, V3
from schemary.dialects.apicurio import admin, branches, errors, rules, shared, tools, v2, v3
from schemary.registry.apicurio.catalog import SHOWN
from schemary.web.routes import Api

APICURIO_V2 = Api(
    "Apicurio v2",
    [V2, "/contexts/{context}" + V2],
    [*v2.routes, *shared.routes_of(v2.GENERATION), *rules.routes_of(2), *admin.routes_of(2)],
    errors.render_v2,
    formats=SHOWN,
)
APICURIO_V3 = Api(
    "Apicurio v3",
    [V3, "/contexts/{context}" + V3],
    [
        *v3.routes,
        *branches.routes,
        *tools.routes,
        *shared.routes_of(v3.GENERATION),
        *rules.routes_of(3),
        *admin.routes_of(3),
    ],
    errors.render_v3,
    formats=SHOWN,
)
