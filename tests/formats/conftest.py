import pytest

from schemary.formats.kinds import FIXED, kinds_of
from schemary.formats.table import FORMATS, schema_class


@pytest.fixture(scope="package", autouse=True)
def every_kind_is_listed():
    """Kinds are put together at run time, so the list of them is held to all that these tests produce."""
    unlisted = set()

    def watched(format, compare):
        def watching(*arguments, **options):
            result = compare(*arguments, **options)
            unlisted.update({each.kind for each in result.findings + result.warnings} - kinds_of(format) - {*FIXED})
            return result

        return watching

    with pytest.MonkeyPatch.context() as patch:
        for format in FORMATS:
            for method in ("compare", "compare_history"):
                patch.setattr(schema_class(format), method, watched(format, getattr(schema_class(format), method)))
        yield
    assert not unlisted, "add these to formats/kinds.py"
