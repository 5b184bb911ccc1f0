"""Keys, and counts of violations, through plain HTTP."""

import time
from urllib.parse import quote

KEKS = "/dek-registry/v1/keks"


def new_kek(api, name, **fields):
    return api.ok("POST", KEKS, {"name": name, "kmsType": "local-kms", "kmsKeyId": "k"} | fields)


def dek_path(kek, subject):
    return f"{KEKS}/{kek}/deks/{quote(subject, safe=':')}"


def new_dek(api, kek, subject, wrapped="AAAA", **fields):
    """With None for `wrapped`, the server makes the key."""
    return api.ok("POST", dek_path(kek, subject), {"encryptedKeyMaterial": wrapped} | fields)


def fill_keys_and_violations(api):
    new_kek(api, "pay", shared=True, kmsProps={"secret": "s"})
    new_dek(api, "pay", "orders-value", None)
    new_dek(api, "pay", "orders-value", None, version=2)
    api.ok("DELETE", f"{dek_path('pay', 'orders-value')}/versions/1")
    now = int(time.time() * 1000)
    count = {"clientId": "shop", "principal": "ann", "reason": "rule", "rule": "adult", "example": "", "records": 3}
    count |= {"refused": 3, "batches": 1, "firstSeen": now, "lastSeen": now}
    api.ok("PATCH", "/api/v1/topics/orders", {"settings": {"schemary.value.rules.validation": "true"}})
    api.ok(
        "POST",
        "/api/v1/violations",
        {"stamp": {"reporter": "gateway", "sequence": 1}, "violations": [["orders", count]]},
    )


def keys_and_violations(api):
    """What `fill_keys_and_violations` stored. Unwrapping a DEK shows that its KEK has its secret."""
    plain = api.get(f"{dek_path('pay', 'orders-value')}?deleted=true")["keyMaterial"]
    (count,) = api.get("/api/v1/topics/orders/violations")
    return held(api, "pay"), plain, count


def erase(api, path):
    api.ok("DELETE", path)
    api.ok("DELETE", f"{path}?permanent=true")


def held(api, kek):
    """A KEK with its secrets, and its DEKs."""
    listing = api.get(f"/api/v1/keys?kek={kek}&secrets=true")
    return listing["keks"], listing["deks"]
