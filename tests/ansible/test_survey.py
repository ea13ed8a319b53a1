"""Surveys, held to what AWX demands of a spec and of an answer."""

import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import SPECS
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.variables import options_from

from tests.support.hot import hot, param
from tests.support.modules import run_module

DEFAULT_TYPES = {"integer": int, "float": (int, float)}


def one_of(kind, default, *lists):
    return {"type": kind, "default": default, "constraints": [{"allowed_values": each} for each in lists]}


AWKWARD = {
    "whole-among-decimals": one_of("number", 1, [1.0, 1.5]),
    "decimal-among-wholes": one_of("number", 2.0, [1, 2]),
    "number-among-texts": one_of("number", 1.5, ["1.50", "2"]),
    "text-among-numbers": one_of("string", "2", [1, 2]),
    "two-lists": one_of("string", "b", ["a", "b"], ["b", "c"]),
    "choice-of-two-lines": one_of("string", "a\nb", ["a\nb", "c"]),
    "reserved-word": {"type": "string", "default": "$encrypted$x"},
    "large": {"type": "number", "default": 2**40},
    "large-minimum": {"type": "number", "default": 2**41, "constraints": [{"range": {"min": 2**40}}]},
    "long": {"type": "string", "default": "x" * 70_000},
    "item-with-comma": {"type": "comma_delimited_list", "default": ["a,b", "c"]},
    "numeric-label": {"type": "string", "default": "", "label": 7, "description": 8},
}


def survey_of(template, folder):
    (folder / "main.yaml").write_text(json.dumps(template))
    return run_module("template_info", {"template": str(folder / "main.yaml")})["survey"]


def test_template_with_no_parameters_has_no_survey(tmp_path):
    assert survey_of(hot(), tmp_path) is None


@pytest.mark.parametrize("name", AWKWARD)
def test_awx_would_take_the_question_and_its_default(name, stack, tmp_path):
    template = hot(parameters={"p": AWKWARD[name]}, outputs={"p": param("p")})
    survey = survey_of(template, tmp_path)
    [question] = survey["spec"]
    kind, default = question["type"], question["default"]
    assert all(isinstance(text, str) for text in (survey["description"], question["question_name"]))
    assert default == "" or isinstance(default, DEFAULT_TYPES.get(kind, str))
    assert not str(default).startswith("$encrypted$")
    if kind == "multiplechoice":
        assert default.splitlines() == [default] and default in question["choices"]
    else:
        assert question["min"] <= (len(default) if isinstance(default, str) else default) <= question["max"]
    unanswered = stack.deploy(template).succeeded().outputs
    for answer in (default, *question.get("choices", ())):
        answered = stack.deploy(template, **options_from({question["variable"]: answer}, SPECS["stack"])).succeeded()
        assert answer != default or answered.outputs == unanswered
