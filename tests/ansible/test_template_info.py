"""template_info, which needs no cloud."""

import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import SPECS
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.variables import options_from

from tests.support.hot import group, hot, param, port, ref, resource, server
from tests.support.modules import run_module

PARAMETERS = {
    "key-name": {"type": "string", "label": "Key", "constraints": [{"length": {"min": 2, "max": 9}}]},
    "size": {"type": "number", "default": 2, "constraints": [{"range": {"min": 1, "max": 5}}]},
    "ratio": {"type": "number", "default": 0.5},
    "flavor": {"type": "string", "default": "a", "constraints": [{"allowed_values": ["a", "b"]}]},
    "zones": {"type": "comma_delimited_list", "default": "x,y"},
    "extra": {"type": "json", "default": {"k": [1]}},
    "debug": {"type": "boolean", "default": False},
    "password": {"type": "string", "hidden": True, "default": "s3cret"},
}


@pytest.fixture
def describe(tmp_path):
    def describe(template, environment=None, **options):
        (tmp_path / "main.yaml").write_text(json.dumps(template, indent=1))
        (tmp_path / "env.yaml").write_text(json.dumps(environment or {}))
        files = {"template": str(tmp_path / "main.yaml"), "environment": [str(tmp_path / "env.yaml")]}
        return run_module("template_info", files | {"cloud": "no-such-cloud"} | options)

    return describe


def test_survey_asks_for_each_parameter_in_a_fitting_way(describe):
    template = hot(parameters=PARAMETERS) | {"parameter_groups": [{"label": "First", "parameters": ["size"]}]}
    result = describe(template, {"parameters": {"flavor": "b"}})
    asked = [(each["variable"], each["type"], each["default"], each["required"]) for each in result["survey"]["spec"]]
    assert asked == [
        ("hearth_parameter_size", "integer", 2, False),
        ("hearth_parameter_key_x2d_name", "text", "", True),
        ("hearth_parameter_ratio", "float", 0.5, False),
        ("hearth_parameter_flavor", "multiplechoice", "b", False),
        ("hearth_parameter_zones", "text", "x,y", False),
        ("hearth_parameter_extra", "textarea", '{"k": [1]}', False),
        ("hearth_parameter_debug", "multiplechoice", "false", False),
        ("hearth_parameter_password", "password", "", False),
    ]
    assert [(each["min"], each["max"]) for each in result["survey"]["spec"][:2]] == [(1, 5), (2, 9)]
    assert "s3cret" not in json.dumps(result)


def test_accepting_the_surveys_defaults_changes_nothing(describe, stack):
    template = hot(parameters=PARAMETERS, outputs={name: param(name) for name in PARAMETERS})
    given = {"key-name": "mine"}
    answers = {each["variable"]: each["default"] for each in describe(template, parameters=given)["survey"]["spec"]}
    outputs = stack.deploy(template, parameters=given).succeeded().outputs
    assert stack.deploy(template, **options_from(answers, SPECS["stack"])).succeeded().outputs == outputs


def test_resources_graph_and_unsupported_types(describe):
    template = hot(
        port=port(),
        web=server("web", networks=[{"port": ref("port")}]),
        workers=group(2, server("n")),
        alarm=resource("Aodh::Alarm"),
        outputs={"id": ref("web")},
    )
    result = describe(template)
    assert {"port", "web", "workers/0", "workers/1"} <= {each["address"] for each in result["resources"]}
    assert [(each["address"], each["type"]) for each in result["unsupported"]] == [("alarm", "OS::Aodh::Alarm")]
    assert list(result["outputs"]) == ["id"] and not result["changed"]
    assert result["graph"].startswith("flowchart") and result["graph"].count("-->") == 1


def test_mistake_fails_with_its_place(describe):
    result = describe(hot(web=server("web", flavour="m1.tiny")))
    assert result["failed"] and "main.yaml, line" in result["msg"] and "flavour" in result["msg"]
