"""What the caller named as secret is masked, and nothing else is."""

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.dispatch import execute
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.job import Job
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import validated
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run.request import Console


def run(handler, **options):
    lines = []
    result = execute(handler, Job(validated("stack", {"name": "a", **options}), console=Console(lines.append)))
    return result, lines


@pytest.mark.parametrize(
    "options",
    [
        {"auth": {"password": "s3cret"}},
        {"cloud": {"auth": {"application_credential_secret": "s3cret"}}},
        {"state_store": "postgresql://me:s3cret@db/state"},
        {"state_passphrase": "s3cret"},
        {"secret_parameters": {"keys": ["s3cret"]}},
    ],
)
def test_quoted_secret_is_masked_in_every_kind_of_message(options):
    def quoting(job):
        job.console.progress("sent s3cret")
        job.console.warn("sent 's3cret'.")
        raise HearthError("sent s3cret.")

    result, lines = run(quoting, **options)
    assert (lines, result["warnings"], result["msg"]) == (["sent ******"], ["sent '******'."], "sent ******.")


def test_short_secret_and_user_name_ruin_nothing():
    said = {"msg": "web/1 of admin at 10.0.0.1 in m1.tiny", "outputs": {"ip": "10.0.0.1", "pin": 1, "url": "x?pin=1"}}
    result, _ = run(lambda job: dict(said), secret_parameters={"pin": 1}, auth={"username": "admin"})
    assert result["msg"] == said["msg"]
    assert result["outputs"] == {"ip": "10.0.0.1", "pin": "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER", "url": "x?pin=******"}


def test_control_sequences_do_not_reach_the_terminal():
    def noisy(job):
        job.console.progress("a\x1b[2J\nforged")
        raise HearthError("one\x1b]0;title\x07\ntwo")

    result, lines = run(noisy)
    assert lines == ["a\\u001b[2J\\nforged"] and result["msg"] == "one\\u001b]0;title\\u0007\ntwo"


def test_unexpected_fault_tells_its_place_but_no_value():
    hidden = "s3" + "cret"
    result, _ = run(lambda job: int(hidden))
    assert result["failed"] and "ValueError" in result["msg"] and "Traceback" not in result["msg"]
    assert "test_masking.py" in result["exception"] and hidden not in str(result)


def test_missing_package_is_named_with_the_command_that_installs_it():
    def needy(job):
        raise ModuleNotFoundError("No module named 'openstack'", name="openstack")

    result, _ = run(needy)
    assert "pip install 'openstacksdk'" in result["msg"] and "exception" not in result
