"""Keys through plain HTTP."""

from urllib.parse import quote

KEKS = "/dek-registry/v1/keks"


def new_kek(api, name, **fields):
    return api.ok("POST", KEKS, {"name": name, "kmsType": "local-kms", "kmsKeyId": "k"} | fields)


def dek_path(kek, subject):
    return f"{KEKS}/{kek}/deks/{quote(subject, safe=':')}"


def new_dek(api, kek, subject, wrapped="AAAA", **fields):
    """With None for `wrapped`, the server makes the key."""
    return api.ok("POST", dek_path(kek, subject), {"encryptedKeyMaterial": wrapped} | fields)


def erase(api, path):
    api.ok("DELETE", path)
    api.ok("DELETE", f"{path}?permanent=true")


def held(api, kek):
    """A KEK with its secrets, and its DEKs."""
    listing = api.get(f"/api/v1/keys?kek={kek}&secrets=true")
    return listing["keks"], listing["deks"]
