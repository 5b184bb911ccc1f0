"""The pages for exporters."""

from tests.support.security import acl, password_of
from tests.support.server import record
from tests.support.services import eventually


def test_an_exporter_is_created_mended_and_deleted_in_the_console(browse, empty_api, secured, name):
    secured.user(name, acl(name, "ALL", f":.{name}:", pattern="PREFIXED"))
    empty_api.register("orders", record("Order"))
    browser = browse(empty_api.url)

    def status():
        return empty_api.get("/exporters/dr/status")

    browser.open("/admin/exporters")
    browser.submit("New exporter")
    browser.fill({"Name": "dr", "Context at": "CUSTOM", "Name of the context": name, "URL": secured.url})
    browser.submit("Create")
    eventually(lambda: status()["state"] == "PAUSED", "the refusal")
    browser.open("/admin/exporters")
    browser.sees("Cannot read the target")
    browser.submit("dr")
    browser.fill({"Authentication": "basic", "User": name, "Password": password_of(name)})
    browser.submit("Save")
    browser.submit("dr")
    assert password_of(name) not in browser.page.content()
    browser.fill({"Rename format": "dr-${subject}"})
    browser.submit("Save")
    browser.click("Resume")
    browser.submit("Resume")
    eventually(lambda: status()["state"] == "RUNNING", "the start")
    assert secured.admin.get(f"/subjects?subjectPrefix=:.{name}:") == [f":.{name}:dr-orders"]
    browser.click("Delete")
    browser.submit("Delete")
    browser.sees("No exporters yet")
