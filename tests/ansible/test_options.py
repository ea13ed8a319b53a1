"""Options as a task gives them, as a survey gives them, and as the documentation describes them."""

import random

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.job import Job, with_environment
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import SPECS, validated
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.variables import (
    options_from,
    parameter_for,
    variable_for,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError

from tests.support.modules import run_module
from tools import role_specs


@pytest.mark.parametrize("module", SPECS)
def test_documentation_matches_the_argument_spec(module):
    def essence(options):
        keys = ("type", "elements", "required", "default", "aliases")
        return {name: [*map(each.get, keys), list(each.get("choices", ()))] for name, each in options.items()}

    assert essence(role_specs.documented_options(module)) == essence(SPECS[module])


def test_generated_files_are_up_to_date():
    assert [path for path, text in role_specs.generated().items() if path.read_text() != text] == []


@pytest.mark.parametrize(
    ("module", "options", "words"),
    [
        ("stack", {}, "name"),
        ("stack", {"name": ""}, "name is empty"),
        ("stack", {"name": "a", "paramters": {}}, "Did you mean 'parameters'"),
        ("stack", {"name": "a", "plan_digest": " "}, "plan_digest is empty"),
        ("stack", {"name": "a", "plan_digest": None}, "plan_digest is empty"),
        ("stack", {"name": "a", "environment": ["e.yaml"]}, "environment needs template"),
        ("stack", {"name": "a", "lost_state": "delete"}, "lost_state applies only"),
        ("stack", {"name": "a", "state": "abandoned", "lost_state": "delete"}, "keeps the resources"),
        ("stack", {"name": "a", "max_unavailable": 0}, "1 or more"),
        ("stack", {"name": "a", "cloud": ["x"]}, "cloud must be"),
        ("stack", {"name": "a", "template": "/no/such.yaml"}, "/no/such.yaml"),
        ("stack_diff", {"template": "t.yaml"}, "base_template"),
        ("stack_scale", {"name": "a", "group": "g", "count": -1}, "0 or more"),
        ("stack_scale", {"name": "a", "group": "g", "count": 1.5}, "count"),
        ("stack_scale", {"name": "a", "group": "g", "count": True}, "count"),
        ("stack_scale", {"name": "a", "group": "g"}, "count or remove"),
        ("stack_scale", {"name": "a", "policy": "up", "count": 2}, "policy decides"),
        ("stack_rollback", {"name": "a", "revision": "last"}, "number or 'previous'"),
    ],
)
def test_wrong_options_are_refused_with_advice(module, options, words):
    result = run_module(module, options)
    assert result["failed"] and not result["changed"] and words in result["msg"]


def test_options_of_openstack_cloud_are_understood():
    given = {"name": "a", "tag": "x,y", "verify": "no", "cacert": "ca", "endpoint_type": "internal", "wait": True}
    job = Job(validated("stack", given))
    assert job.request().tags == ["x", "y"]
    assert job.access().connection == {"validate_certs": False, "ca_cert": "ca", "interface": "internal"}


def test_environment_fills_in_only_what_the_task_leaves_out(monkeypatch):
    monkeypatch.setenv("HEARTH_STATE_STORE", "/from/environment")
    monkeypatch.setenv("HEARTH_LOCK_TIMEOUT", "0")
    monkeypatch.setenv("HEARTH_STATE_PASSPHRASE", "")
    access = Job(with_environment(validated("stack_info", {"state_store": "/from/task"}))).access()
    assert (access.state_store, access.lock_timeout, access.state_passphrase) == ("/from/task", 0, None)


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"hearth_timeout": "", "hearth_parameters": " ", "hearth_protect": None, "hearth_parameter_a": ""}, {}),
        ({"hearth_plan_digest": ""}, {"plan_digest": ""}),
        ({"hearth_rollback": False, "hearth_lock_timeout": 0}, {"rollback": False, "lock_timeout": 0}),
        ({"hearth_protect": "db, data/*\nweb"}, {"protect": ["db", "data/*", "web"]}),
        ({"hearth_protect": "[]"}, {"protect": []}),
        ({"hearth_protect": "- db\n- web"}, {"protect": ["db", "web"]}),
        ({"hearth_protect": "[ab]*"}, {"protect": ["[ab]*"]}),
        ({"hearth_parameters": '{"a":1}'}, {"parameters": {"a": 1}}),
        ({"hearth_parameters": "a: 1\nb: [x]"}, {"parameters": {"a": 1, "b": ["x"]}}),
        ({"hearth_parameters": "a=1, b=two\nc=3"}, {"parameters": {"a": "1", "b": "two", "c": "3"}}),
        ({"hearth_parameters": {"a": 1, "b": 1}, "hearth_parameter_b": "2"}, {"parameters": {"a": 1, "b": "2"}}),
        ({"hearth_name": " shop ", "hearth_state_passphrase": " x "}, {"name": "shop", "state_passphrase": " x "}),
    ],
)
def test_survey_answers_become_options(variables, options):
    assert options_from(variables, SPECS["stack"]) == options


def test_unreadable_answer_is_not_quoted():
    with pytest.raises(HearthError, match="hearth_secret_parameters must be a dict") as refusal:
        options_from({"hearth_secret_parameters": "{password: s3cret"}, SPECS["stack"])
    assert "s3cret" not in str(refusal.value)


def test_any_parameter_name_survives_as_a_variable():
    chance = random.Random(7)
    for _ in range(3000):
        name = "".join(chance.choices(["a", "_", "x", "2d", "_x", "-", ".", " ", "é", "\t"], k=chance.randint(1, 6)))
        variable = variable_for(name)
        assert variable.isascii() and variable.isidentifier() and parameter_for(variable) == name
