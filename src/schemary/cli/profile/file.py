"""The file of profiles. It has the layout of `rpk.yaml`, and whatever else is in it is kept.

Our own is JSON, since every command reads it and importing a YAML parser would add a tenth to start-up.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from schemary.cli.profile.keys import KEYS, BadOption, Value, parse_value

Profile = dict[str, Any]


def default_path() -> Path:
    if named := os.environ.get("SCHEMARY_PROFILES"):
        return Path(named)
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "schemary" / "profiles.json"


def read_yaml(text: str | bytes, origin: object) -> dict[str, Any]:
    """Every scalar stays text, so a password such as `no` or `0123` is read as it was written."""
    import yaml

    try:
        document = yaml.load(text, yaml.CBaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        raise BadOption(f"{origin} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    if not isinstance(document, dict):
        raise BadOption(f"{origin} must hold a YAML mapping.")
    return document


def _read_json(data: bytes, origin: object) -> dict[str, Any]:
    try:
        return msgspec.json.decode(data.decode("utf-8-sig").strip() or "{}", type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise BadOption(f"{origin} is not a JSON object: {error}.") from None


def dump_yaml(document: Mapping[str, Any]) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        """Quotes nothing that it need not, so that what `read_yaml` read as text keeps its type for rpk."""

        yaml_implicit_resolvers: dict[Any, Any] = {}

    Dumper.add_representer(bool, lambda dumper, value: dumper.represent_str(str(value).lower()))
    return yaml.dump(document, Dumper=Dumper, sort_keys=False, allow_unicode=True)


class ProfileFile:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or default_path()
        self._is_json = self.path.suffix.lower() == ".json"
        try:
            self._document = (_read_json if self._is_json else read_yaml)(self.path.read_bytes(), self.path)
        except FileNotFoundError:
            self._document = {}
        except OSError as error:
            raise BadOption(f"Cannot read {self.path}: {error.strerror}.") from error
        listed = self._document.get("profiles") or []
        if not isinstance(listed, list) or not all(
            isinstance(p, dict) and isinstance(p.get("name"), str) for p in listed
        ):
            raise BadOption(f"In {self.path}, `profiles` must be a list of mappings, each with a name.")
        self.profiles: dict[str, Profile] = {profile["name"]: profile for profile in listed}
        self.current = str(self._document.get("current_profile") or "")

    def get(self, name: str | None = None) -> Profile:
        """The profile of that name, or the current one."""
        name = name or self.current
        if not name:
            raise BadOption("No profile is in use; make one with `schemary profile create NAME`.")
        if name not in self.profiles:
            raise BadOption(f"There is no profile {name!r} in {self.path}.")
        return self.profiles[name]

    def save(self) -> None:
        from tempfile import NamedTemporaryFile

        document = {**self._document, "current_profile": self.current, "profiles": list(self.profiles.values())}
        text = msgspec.json.format(msgspec.json.encode(document)).decode() if self._is_json else dump_yaml(document)
        target = self.path.resolve()
        try:
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A temporary file is readable by its owner alone from the start, and the rename is atomic.
            with NamedTemporaryFile("w", encoding="utf-8", dir=target.parent, delete=False) as file:
                print(text.rstrip(), file=file)
            os.replace(file.name, target)
        except OSError as error:
            raise BadOption(f"Cannot write {self.path}: {error.strerror}.") from error


def values_of(profile: Profile) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for name, key in KEYS.items():
        *sections, field = key.field.split(".")
        holder: Any = profile
        for section in sections:
            holder = holder.get(section) if isinstance(holder, dict) else None
        if not isinstance(holder, dict):
            continue
        # As in rpk, an empty `tls: {}` turns TLS on.
        found = holder.get(field, "true" if field == "enabled" else None)
        if found not in (None, "") and (found != "null" or key.kind == "secret"):
            values[name] = parse_value(name, ",".join(map(str, found)) if isinstance(found, list) else str(found))
    return values


def set_values(profile: Profile, values: Mapping[str, Value]) -> None:
    """An empty value removes the key. A file's path is made absolute, since a profile is used from any folder."""
    for name, value in values.items():
        *sections, field = KEYS[name].field.split(".")
        holder = profile
        if value in ("", []) and name not in values_of(profile):
            continue
        for section in sections:
            if not isinstance(holder.get(section), dict):
                holder[section] = {}
            holder = holder[section]
        if value in ("", []):
            del holder[field]
        else:
            holder[field] = os.path.abspath(os.path.expanduser(str(value))) if KEYS[name].kind == "file" else value
