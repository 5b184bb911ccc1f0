import json
import re
from pathlib import Path

from schemary.formats.table import FORMATS
from schemary.testing import RegistryProcess
from tests.support.server import Http


def test_the_demo_has_every_format_and_topics_and_leaves_no_trace(browse, tmp_path):
    real = tmp_path / "real.db"
    with RegistryProcess("--demo", store=f"sqlite:///{real}", env={"XDG_DATA_HOME": str(tmp_path)}) as server:
        api, browser = Http(server.url), browse(server.url)
        assert api.get("/subjects/orders-value/versions") == [1, 2, 3]
        assert api.get("/subjects/shop.Money/versions/1/referencedby")
        assert api.get("/subjects?deletedOnly=true") == ["baskets-value"]
        assert api.get("/contexts") == [".", ".staging"]
        browser.open("/c/local/subjects")
        assert len({row[1] for row in browser.rows}) == len(FORMATS)
        for topic in ("orders", "payments", "page-views"):
            browser.open(f"/c/local/topics/{topic}")
            assert browser.page.locator(".record > summary", has_text=f"{topic}-value").count() >= 49
        browser.open("/c/local/subjects/orders-value/update")
        editor = browser.page.locator("textarea[name=schema]")
        order = json.loads(editor.input_value())
        editor.fill(json.dumps(order | {"fields": [*order["fields"], {"name": "till", "type": "int"}]}))
        browser.click("Show impact")
        browser.sees("960 records cannot be read with the new schema.")
        browser.sees("till: missing from the record")
        browser.check_accessibility()
        browser.page.emulate_media(color_scheme="dark")
        for page in ("/c/local/topics/payments?q=without", "/alerts", "/audit?action=incident"):
            browser.open(page)
            browser.check_accessibility()
        folder = Path(re.search(r"its data in (\S+)", server.output())[1]).parent
        assert folder.exists()
    assert (folder.exists(), list(tmp_path.iterdir())) == (False, [])
