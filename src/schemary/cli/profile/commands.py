"""`schemary profile`."""

from copy import deepcopy
from pathlib import Path

import click
from msgspec import Struct

from schemary.cli.connection import Connection, chosen_profile, connection_options, profile_file
from schemary.cli.groups import Group
from schemary.cli.output import format_option, note, print_data, print_table, print_text, printable
from schemary.cli.profile.file import Profile, ProfileFile, dump_yaml, read_yaml, set_values, values_of
from schemary.cli.profile.keys import KEYS, BadOption, parse_pairs

optional_name = click.argument("name", required=False)


@click.group(cls=Group, example="schemary profile create local --set registry.hosts=localhost:8081")
def profile() -> None:
    """Manage named profiles of connection settings."""


@profile.command(
    example="schemary profile create local --set brokers=localhost:9092 --set registry.hosts=localhost:8081"
)
@click.argument("name", default="default")
@click.option("-s", "--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A key of -X help; repeatable.")
@click.option("-d", "--description", help="What the profile is for.")
@click.option("--from-profile", metavar="NAME|FILE", help="Start from another profile, or from one in a YAML file.")
@click.option("--from-redpanda", type=Path, metavar="FILE", help="Start from the rpk section of a redpanda.yaml.")
@connection_options
def create(
    name: str, pairs: tuple[str, ...], description: str | None, from_profile: str | None, from_redpanda: Path | None
) -> None:
    """Create a profile and switch to it."""
    file = profile_file()
    _check_free(file, name)
    start: Profile = {}
    if from_profile:
        start = file.profiles.get(from_profile) or _read(Path(from_profile))
        if "profiles" in start:
            start = ProfileFile(Path(from_profile)).get()
    elif from_redpanda and not isinstance(start := _read(from_redpanda).get("rpk", {}), dict):
        raise BadOption(f"{from_redpanda} has no rpk section.")
    created = {"name": name, **{key: value for key, value in deepcopy(start).items() if key != "name"}}
    if description:
        created["description"] = description
    set_values(created, parse_pairs(pairs))
    file.current = name
    _save(file, created)
    note(f'Created and switched to new profile "{printable(name)}".')


@profile.command(example="schemary profile use local")
@click.argument("name")
@connection_options
def use(name: str) -> None:
    """Switch to a profile."""
    file = profile_file()
    file.current = file.get(name)["name"]
    file.save()
    note(f'Set current profile to "{printable(file.current)}".')


class Listed(Struct):
    name: str
    description: str
    current: bool


@profile.command("list", example="schemary profile list")
@format_option(Listed)
@connection_options
def list_profiles() -> None:
    """List profiles. A star marks the current one."""
    file = profile_file()
    rows = [
        Listed(name, str(file.profiles[name].get("description", "")), name == file.current)
        for name in sorted(file.profiles)
    ]
    if not print_data(rows):
        print_table(["NAME", "DESCRIPTION"], [(row.name + "*" * row.current, row.description) for row in rows])


@profile.command(example="schemary profile current")
@click.option("-n", "--no-newline", is_flag=True, help="Leave out the newline, as for a shell's prompt.")
@connection_options
def current(no_newline: bool) -> None:
    """Print the current profile's name."""
    click.echo(printable(_chosen(profile_file())["name"]), nl=not no_newline)


@profile.command("print", example="schemary profile print local")
@optional_name
@click.option("--show-secrets", is_flag=True, help="Print passwords, tokens and passphrases too.")
@connection_options
def print_profile(name: str | None, show_secrets: bool) -> None:
    """Print a profile as YAML."""
    shown = _chosen(profile_file(), name)
    if not show_secrets:
        set_values(shown, {key: "[REDACTED]" for key in values_of(shown) if KEYS[key].kind == "secret"})
    print_text(dump_yaml(shown).rstrip("\n"))


@profile.command("set", example="schemary profile set user=ana registry.tls.ca=ca.pem")
@click.argument("pairs", nargs=-1, required=True, metavar="KEY=VALUE...")
@connection_options
def set_keys(pairs: tuple[str, ...]) -> None:
    """Set keys of -X help, or `description`, in the current profile. An empty value removes a key."""
    file = profile_file()
    changed = _chosen(file)
    if len(pairs) == 2 and "=" not in pairs[0]:
        pairs = ("=".join(pairs),)
    for pair in pairs:
        if pair.startswith("description="):
            changed["description"] = pair.partition("=")[2]
        else:
            set_values(changed, parse_pairs([pair]))
    _save(file, changed)
    note(f'Profile "{printable(changed["name"])}" updated successfully.')


@profile.command(example="schemary profile edit local")
@optional_name
@connection_options
def edit(name: str | None) -> None:
    """Edit a profile in $EDITOR."""
    file = profile_file()
    before = _chosen(file, name)
    if (text := click.edit(dump_yaml(before), extension=".yaml")) is None:
        note("Nothing was changed.")
        return
    after = {"name": before["name"], **read_yaml(text, "The edited profile")}
    if after["name"] != before["name"]:
        raise BadOption("To change a profile's name, use `schemary profile rename-to`.")
    _save(file, after)
    note(f'Profile "{printable(after["name"])}" updated successfully.')


@profile.command(example="schemary profile delete local")
@click.argument("name")
@connection_options
def delete(name: str) -> None:
    """Delete a profile."""
    file = profile_file()
    if name not in file.profiles:
        raise BadOption(f"There is no profile {name!r} in {file.path}.")
    del file.profiles[name]
    if file.current == name:
        file.current = ""
    file.save()
    note(f'Deleted profile "{printable(name)}".')


@profile.command("rename-to", example="schemary profile rename-to staging")
@click.argument("name")
@connection_options
def rename_to(name: str) -> None:
    """Rename the current profile."""
    file = profile_file()
    _check_free(file, name)
    renamed = file.profiles.pop(_chosen(file)["name"])
    if file.current == renamed["name"]:
        file.current = name
    _save(file, {**renamed, "name": name})
    note(f'Renamed the profile to "{printable(name)}".')


@profile.command(example="schemary profile clear")
@connection_options
def clear() -> None:
    """Stop using any profile, and delete none."""
    file = profile_file()
    file.current = ""
    file.save()


@profile.command(example="schemary profile validate")
@optional_name
@connection_options
def validate(name: str | None) -> None:
    """Check a profile's addresses, mechanism and registry certificates, without connecting."""
    checked = _chosen(profile_file(), name)
    settings = Connection(values_of(checked))
    settings.registry()
    settings.kafka()
    note(f'Profile "{printable(checked["name"])}" is valid.')


def _chosen(file: ProfileFile, name: str | None = None) -> Profile:
    return file.get(name or chosen_profile(file))


def _check_free(file: ProfileFile, name: str) -> None:
    if not name:
        raise BadOption("A profile's name cannot be empty.")
    if name in file.profiles:
        raise BadOption(f"There is already a profile {name!r}; change it with `schemary profile set`.")


def _read(path: Path) -> Profile:
    try:
        return read_yaml(path.read_bytes(), path)
    except OSError as error:
        raise BadOption(f"Cannot read {path}: {error.strerror}.") from None


def _save(file: ProfileFile, changed: Profile) -> None:
    Connection(values_of(changed))  # It refuses what would make every later command fail.
    file.profiles[changed["name"]] = changed
    file.save()
