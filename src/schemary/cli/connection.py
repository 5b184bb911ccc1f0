"""How a command finds its registry and brokers: `-X`, then the environment, then the profile.

`diff` and `sample` have these options and seldom use them, so clients and profiles are imported on first use.
"""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Any

import click

from schemary.cli.options import F, stacked
from schemary.cli.output import note, printable
from schemary.cli.profile.keys import KEYS, BadOption, Value, describe_keys, parse_pairs, parse_value, variables
from schemary.model import names

if TYPE_CHECKING:
    from schemary.cli.profile.file import ProfileFile
    from schemary.client.registry import RegistryClient
    from schemary.client.tls import Tls
    from schemary.kafka.settings import KafkaSettings
    from schemary.outgoing.retries import RetryPolicy

MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN", "OAUTHBEARER")
RETRY_SECONDS = 60
# The flags that rpk had before `-X`, and still takes.
_OLD_FLAGS = {
    "--brokers": "brokers",
    "--user": "user",
    "--password": "pass",
    "--sasl-mechanism": "sasl.mechanism",
    "--tls-enabled": "tls.enabled",
    "--tls-truststore": "tls.ca",
    "--tls-cert": "tls.cert",
    "--tls-key": "tls.key",
}


class Connection:
    def __init__(self, values: Mapping[str, Value], *, reason: str | None = None) -> None:
        self._values, self._reason = values, reason
        self.context = self._text("registry.context")
        if self.context and not names.is_context_name(self.context):
            raise BadOption(f"A context's name starts with a dot and has no colon, unlike {self.context!r}.")
        self._mechanism = (self._text("sasl.mechanism") or "").upper()
        if self._mechanism and self._mechanism not in MECHANISMS:
            raise BadOption(f"sasl.mechanism must be one of {', '.join(MECHANISMS)}.")

    def subject(self, name: str) -> str:
        """`name` in the chosen context."""
        if not name:
            raise BadOption("A subject's name cannot be empty.")
        return names.in_context(self.context, name)

    @property
    def prefix(self) -> str | None:
        """What narrows a listing to the chosen context."""
        return names.absolute(self.context) if self.context else None

    def covers(self, subject: str) -> bool:
        """Whether a listed subject is in the chosen context. With none chosen, all are."""
        return names.is_in(self.context, subject)

    def shown(self, subject: str) -> str:
        """The reverse of `subject`."""
        return names.relative_to(self.context, subject) if self.covers(subject) else subject

    def password_of(self, user: str) -> str | None:
        """The password to connect with, if it is that user's."""
        return self._text("pass") if self._text("user") == user else None

    def registry(self, retry: "RetryPolicy | None" = None, **patience: float) -> "RegistryClient":
        """Its changes carry `--reason`, and its registrations count as uploads."""
        from schemary.outgoing.retries import RetryPolicy

        client = self._client(retry=retry or RetryPolicy(RETRY_SECONDS, _announce_retry), **patience)
        # Both steps of a permanent delete give the same warning.
        client.on_warning = cache(_show_warning)
        return client.uploading().because(self._reason)

    def quick_registry(self, seconds: float) -> "RegistryClient":
        """With a short timeout and no retries."""
        return self._client(timeout=seconds)

    def _client(self, **patience: Any) -> "RegistryClient":
        from schemary.client.http import HttpTransport
        from schemary.client.registry import RegistryClient

        transport = HttpTransport(
            self._list("registry.hosts") or ["127.0.0.1"],
            user=self._text("user"),
            password=self._text("pass"),
            token=self._token(),
            tls=self._tls("registry.tls"),
            **patience,
        )
        return RegistryClient(transport)

    def kafka(self) -> "KafkaSettings":
        from schemary.kafka.settings import KafkaSettings, security_options

        tls = self._tls("tls")
        options: dict[str, Any] = tls.for_librdkafka() if tls else {}
        if self._token():
            options["sasl.mechanism"] = "OAUTHBEARER"
        elif user := self._text("user"):
            options["sasl.mechanism"] = self._mechanism or MECHANISMS[0]
            options["sasl.username"], options["sasl.password"] = user, self._text("pass")
        options |= security_options(sasl="sasl.mechanism" in options, tls=bool(tls), verify=not tls or tls.verify)
        brokers = ",".join(self._list("brokers") or ["127.0.0.1:9092"])
        return KafkaSettings(brokers, {name: str(value) for name, value in options.items() if value})

    def kafka_config(self) -> dict[str, Any]:
        """For any confluent-kafka client: `kafka()`, and the bearer token, which only a callback can supply."""
        config: dict[str, Any] = self.kafka().config()
        if token := self._token():
            config["oauth_cb"] = lambda _: (token, time() + 24 * 3600)
        return config

    def _token(self) -> str | None:
        password = self._text("pass") or ""
        if self._mechanism == "OAUTHBEARER" and not password:
            raise BadOption("OAUTHBEARER needs pass=token:TOKEN.")
        if self._mechanism == "OAUTHBEARER" or (password.startswith("token:") and not self._text("user")):
            return password.removeprefix("token:")
        return None

    def _tls(self, prefix: str) -> "Tls | None":
        from schemary.client.tls import Tls

        ca, cert, key = (self._text(f"{prefix}.{name}") for name in ("ca", "cert", "key"))
        insecure = bool(self._values.get(f"{prefix}.insecure_skip_verify"))
        if not self._values.get(f"{prefix}.enabled", bool(ca or cert or key or insecure)):
            return None
        files = [Path(os.path.expanduser(name)) if name else None for name in (ca, cert, key)]
        if missing := [file for file in files if file and not os.path.exists(file)]:
            raise BadOption(f"There is no file {missing[0]}, which {prefix}.* names.")
        return Tls(files[0], files[1], files[2], self._text(f"{prefix}.passphrase"), verify=not insecure)

    def _text(self, name: str) -> str | None:
        return str(self._values.get(name, "")) or None

    def _list(self, name: str) -> list[str]:
        value = self._values.get(name)
        return value if isinstance(value, list) else []


def connection(overrides: Mapping[str, Value] | None = None) -> Connection:
    """The settings of the running command, which has `connection_options`."""
    from schemary.cli.profile.file import values_of

    path, file = given("config"), profile_file()
    if path and not path.exists():
        raise BadOption(f"There is no file {path}.")
    name = None if given("ignore_profile") else chosen_profile(file)
    values = values_of(file.get(name)) if name else {}
    for key in KEYS:
        for variable in reversed(variables(key)):
            if text := os.environ.get(variable):
                values[key] = parse_value(key, text)
    old = [f"{key}={value}" for flag, key in _OLD_FLAGS.items() if (value := given(flag[2:].replace("-", "_")))]
    values |= parse_pairs([*old, *(given("config_opt") or ())])
    if (context := given("schema_context")) is not None:
        values["registry.context"] = context
    return Connection({**values, **(overrides or {})}, reason=given("reason"))


def _show_warning(text: str) -> None:
    note(f"Warning: {printable(text)}")


def _announce_retry(status: int, seconds: float) -> None:
    note(f"The registry answered HTTP {status}. Trying again in {seconds:.3g} s.")


def profile_file() -> "ProfileFile":
    from schemary.cli.profile.file import ProfileFile

    return ProfileFile(given("config"))


def chosen_profile(file: "ProfileFile") -> str:
    return given("profile") or os.environ.get("SCHEMARY_PROFILE") or os.environ.get("RPK_PROFILE") or file.current


def given(name: str) -> Any:
    """The value of an option declared with `shared_option`."""
    return click.get_current_context().meta.get(f"schemary.{name}")


def shared_option(*names: str, **attributes: Any) -> Callable[[F], F]:
    """An option that is read with `given` instead of being passed to each command's function."""

    def keep(ctx: click.Context, param: click.Parameter, value: Any) -> None:
        if param.name == "config_opt" and {"help", "list"} & set(value or ()) and not ctx.resilient_parsing:
            click.echo(describe_keys())
            ctx.exit()
        ctx.meta[f"schemary.{param.name}"] = value

    return click.option(*names, expose_value=False, callback=keep, **attributes)


def connection_options(command: F, *, password_flag: bool = True) -> F:
    """In `user create`, --password is the new user's, so it has no `password_flag`."""
    options: Callable[[F], F] = stacked(
        *(
            shared_option(flag, is_flag=KEYS[key].kind == "switch", hidden=True)
            for flag, key in _OLD_FLAGS.items()
            if password_flag or key != "pass"
        ),
        shared_option(
            "-X",
            "--config-opt",
            multiple=True,
            metavar="KEY=VALUE",
            is_eager=True,
            help="Override a connection setting; see -X help.",
        ),
        shared_option("--profile", metavar="NAME", help="Use this profile instead of the current one."),
        shared_option("--config", type=click.Path(path_type=Path), help="The profiles file, which can be an rpk.yaml."),
        shared_option("-v", "--verbose", is_flag=True, hidden=True),
        shared_option("--ignore-profile", is_flag=True, help="Use no profile: only flags and the environment."),
    )
    return options(command)


def context_options(command: F) -> F:
    command = shared_option(
        "--skip-context-check", is_flag=True, help="No effect; accepted for compatibility with rpk."
    )(command)
    return shared_option("--schema-context", metavar=".NAME", help="The context that subjects are in.")(command)


def reason_option(command: F) -> F:
    return shared_option("--reason", metavar="TEXT", help="The reason to record in the audit log.")(command)


def registry_options(*, changes: bool = False) -> Callable[[F], F]:
    """All the shared options of a command that names subjects."""
    return stacked(*([reason_option] if changes else []), context_options, connection_options)
