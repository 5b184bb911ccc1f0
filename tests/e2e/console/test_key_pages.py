"""The pages for encryption keys."""

from tests.support.keys import held, new_dek


def test_a_kek_is_created_and_changed_and_its_dek_erased_with_no_secret_shown(browse, api, name):
    browser = browse(api.url)
    browser.open("/admin/keys")
    browser.click("New KEK")
    browser.fill({"Name": name, "KMS type": "local-kms", "KMS key": "k", "Shared": True})
    browser.click("Add a secret")
    browser.page.locator("[name=secret_property]").fill("secret")
    browser.page.locator("[name=secret_value]").fill("hunter2")
    browser.submit("Create")
    dek = new_dek(api, name, "<b>orders", None)
    browser.click("Change")
    browser.fill({"Description": "Payments"})
    browser.submit("Save")
    (kek,), _ = held(api, name)
    assert (kek["doc"], kek["kmsProps"]) == ("Payments", {"secret": "hunter2"})
    browser.sees("<b>orders")
    browser.check_accessibility()
    for secret in ("hunter2", dek["keyMaterial"], dek["encryptedKeyMaterial"]):
        assert secret not in browser.page.content()
    for verb in ("Delete", "Erase"):
        browser.page.locator("#listing").get_by_role("button", name=verb).click()
        browser.submit(verb)
    browser.sees("No DEKs")
