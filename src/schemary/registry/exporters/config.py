"""An exporter's config: where its target is, and how to sign in there."""

from collections.abc import Mapping

from schemary.api.exporters import CA, CERTIFICATE, HIDDEN, KEY, PASSPHRASE, PERMANENT_DELETES, TOKEN, URL, USER_INFO
from schemary.outgoing.errors import BadUrl
from schemary.outgoing.messages import Origin
from schemary.registry.errors import InvalidExporterConfig
from schemary.runtime.vault import Vault

_LONGEST_VALUE = 64_000
_SECRETS = (USER_INFO, TOKEN, KEY, PASSPHRASE)
_CHOICES = {
    "basic.auth.credentials.source": ("USER_INFO",),
    "bearer.auth.credentials.source": ("STATIC_TOKEN",),
    "ssl.truststore.type": ("PEM",),
    "ssl.keystore.type": ("PEM",),
    PERMANENT_DELETES: ("true", "false"),
}
_KEYS = (URL, *_SECRETS, CA, CERTIFICATE, *_CHOICES)


def changed(name: str, stored: Mapping[str, str], given: Mapping[str, str], vault: Vault) -> dict[str, str]:
    """`stored` with what is given. A stored secret never follows the exporter to another URL."""
    given = {_key(key): value for key, value in given.items()}
    kept = {key for key in stored if given.get(key, HIDDEN) == HIDDEN}
    config = {key: stored[key] for key in kept} | {k: v for k, v in given.items() if v and k not in kept}
    _check(config, kept)
    if config[URL] != stored.get(URL) and (secrets := sorted(kept.intersection(_SECRETS))):
        raise InvalidExporterConfig(f"With another URL, give these again, or as empty texts: {', '.join(secrets)}")
    for key in config.keys() - kept:
        if key in _SECRETS:
            config[key] = vault.seal(config[key], _purpose(name, config, key))
    return dict(sorted(config.items()))


def shown(config: Mapping[str, str]) -> dict[str, str]:
    return {key: HIDDEN if key in _SECRETS else value for key, value in config.items()}


def opened(name: str, config: Mapping[str, str], vault: Vault) -> dict[str, str]:
    return {k: vault.open(v, _purpose(name, config, k)) if k in _SECRETS else v for k, v in config.items()}


def _purpose(name: str, config: Mapping[str, str], key: str) -> str:
    return f"exporter {name} {config[URL]} {key}"


def _key(given: str) -> str:
    """Confluent's client also takes each key behind `schema.registry.`."""
    key = given if given == URL else given.removeprefix("schema.registry.")
    if key not in _KEYS:
        raise InvalidExporterConfig(f"An exporter's config has no key {given[:100]!r}. It has {', '.join(_KEYS)}")
    return key


def _check(config: Mapping[str, str], kept: set[str]) -> None:
    if URL not in config:
        raise InvalidExporterConfig(f"An exporter's config needs {URL}")
    for key, value in config.items():
        if key in kept:
            continue
        if len(value) > _LONGEST_VALUE:
            raise InvalidExporterConfig(f"The value of {key} can have {_LONGEST_VALUE:,} characters at most")
        if value == HIDDEN:
            raise InvalidExporterConfig(f"The value of {key} is {HIDDEN}, but none is stored")
        if value not in _CHOICES.get(key, (value,)):
            raise InvalidExporterConfig(f"The value of {key} has to be {' or '.join(_CHOICES[key])}")
        if key == USER_INFO and ":" not in value:
            raise InvalidExporterConfig(f"The value of {key} has to be USER:PASSWORD")
    if USER_INFO in config and TOKEN in config:
        raise InvalidExporterConfig(f"Give either {USER_INFO} or {TOKEN}, and the other as an empty text")
    if not all(_is_plain_url(url.strip()) for url in config[URL].split(",")):
        raise InvalidExporterConfig(
            f"The value of {URL} has to be http or https URLs, separated by commas, without a user, password or query"
        )


def _is_plain_url(url: str) -> bool:
    try:
        Origin.of(url)
    except BadUrl:
        return False
    return url.isprintable() and set(url).isdisjoint("@?# ")
