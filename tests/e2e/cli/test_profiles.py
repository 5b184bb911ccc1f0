import ssl
import stat

import pytest
import yaml

from tests.support.certificates import Authority
from tests.support.cli import Cli
from tests.support.stub import Stub

LIST = "registry", "subject", "list"


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def test_a_flag_beats_the_environment_which_beats_the_profile(cli):
    with Stub(lambda request: [request.path.split("/")[1]]) as stub:
        cli("profile", "create", "p", "--set", f"registry.hosts={stub.address}/profile")
        env = {"RPK_REGISTRY_HOSTS": f"{stub.address}/environment"}
        assert cli(*LIST).out == "profile\n"
        assert cli(*LIST, env=env).out == "environment\n"
        assert cli("-X", f"registry.hosts={stub.address}/flag", "sr", "subject", "ls", env=env).out == "flag\n"


def test_credentials_become_basic_or_bearer(cli):
    with Stub(lambda request: [request.headers["authorization"]]) as stub:
        cli("profile", "create", "p", "-s", f"registry.hosts={stub.address}", "-s", "user=no", "-s", "pass=012")
        assert cli(*LIST).out == "Basic bm86MDEy\n"
        assert cli(*LIST, "-X", "sasl.mechanism=oauthbearer", "-X", "pass=token:a=b").out == "Bearer a=b\n"


def test_profiles_are_private_and_print_no_secrets(cli):
    cli("profile", "create", "p", "--set", "pass=hunter2", "--set", "registry.tls.ca=ca.pem")
    assert stat.S_IMODE((cli.folder / "config/schemary/profiles.json").stat().st_mode) == 0o600
    printed = cli("profile", "print").out
    assert "hunter2" not in printed
    assert yaml.safe_load(printed)["schema_registry"]["tls"]["ca_file"] == str(cli.folder / "ca.pem")


def test_profiles_are_copied_switched_renamed_and_deleted(cli):
    cli("profile", "create", "a", "-d", "First", "--set", "brokers=k:1")
    cli("profile", "create", "b", "--from-profile", "a")
    cli("profile", "rename-to", "c")
    cli("profile", "set", "description=Second", "brokers=")
    cli("profile", "use", "a")
    assert [list(row.values()) for row in cli("profile", "ls").table] == [["a*", "First"], ["c", "Second"]]
    assert "k:1" not in cli("profile", "print", "c").out
    cli("profile", "delete", "a")
    assert "No profile is in use" in cli("profile", "current", code=1).err


def test_rpks_own_file_is_read_and_keeps_what_else_it_holds(cli):
    with Stub(lambda _: ["a"]) as stub:
        dev = {"name": "dev", "from_cloud": False, "schema_registry": {"addresses": [stub.address], "tls": None}}
        document = {"version": 7, "current_profile": "dev", "cloud_auth": [], "profiles": [dev]}
        (cli.folder / "rpk.yaml").write_text("\ufeff" + yaml.safe_dump(document).replace("\n", "\r\n"))
        assert cli("--config", "rpk.yaml", *LIST).out == "a\n"
    cli("profile", "use", "dev", "--config", "rpk.yaml")
    assert yaml.safe_load((cli.folder / "rpk.yaml").read_text()) == document


@pytest.mark.parametrize(
    ("args", "text"),
    [
        (["-X", "registry.host=a"], "-X help"),
        (["-X", "tls.enabled=maybe"], "true or false"),
        (["-X", "registry.tls.ca=absent.pem"], "absent.pem"),
        (["--profile", "absent"], "no profile 'absent'"),
        (["--schema-context", "staging"], "starts with a dot"),
    ],
)
def test_a_mistake_is_named(cli, args, text):
    assert text in cli(*LIST, *args, code=1).err


def test_a_file_nested_without_end_is_refused(cli):
    (cli.folder / "deep.yaml").write_text(f"a: {'[' * 900}{']' * 900}")
    assert "not valid YAML" in cli("profile", "list", "--config", "deep.yaml", code=1).err


def test_a_mistyped_key_does_not_repeat_its_secret(cli):
    assert "hunter2" not in cli(*LIST, "-X", "pass:hunter2", code=1).err


def test_a_profile_can_be_ignored(cli):
    with Stub(lambda request: [request.headers.get("authorization", "nobody")]) as stub:
        cli("profile", "create", "p", "--set", "user=a", "--set", "pass=b")
        flags = "-X", f"registry.hosts={stub.address}", "-X", "globals.dial_timeout=3s"
        assert cli(*LIST, *flags, "--ignore-profile").out == "nobody\n"


def test_a_name_that_the_locale_cannot_spell_is_escaped(cli):
    with Stub(lambda _: ["é→"]) as stub:
        ran = cli(*LIST, env={"RPK_REGISTRY_HOSTS": stub.address, "PYTHONIOENCODING": "cp1252"})
    assert ran.data == b"\xe9\\u2192\n"


def test_an_argument_that_is_not_text_is_refused(cli):
    assert "not UTF-8" in cli("topic", "produce", "t", "-H", "\udcff:a", code=2).err


def test_a_variable_or_a_password_that_is_not_text_is_refused(cli):
    assert "not UTF-8" in cli(*LIST, env={"SCHEMARY_USER": "\udcff"}, code=1).err
    assert "not UTF-8" in cli("security", "user", "create", "ann", input=b"\xff\n", code=1).err


def test_a_registry_behind_tls_is_trusted_only_with_its_ca(cli):
    ca, server = Authority(cli.folder), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(*ca.issue("registry"))
    with Stub(lambda _: ["a"], tls=server) as stub:
        cli.env["RPK_REGISTRY_HOSTS"] = stub.address
        assert cli(*LIST, "-X", f"registry.tls.ca={ca.cert}").out == "a\n"
        assert "not trusted" in cli(*LIST, "-X", "registry.tls.enabled=true", code=1).err
