"""Seeded fuzzing. HEARTH_FUZZ=40 runs forty times as many rounds."""

import contextlib
import json
import os
import random

from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.gather import bundle_of
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.loader import dump_yaml
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.problems import TemplateError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import (
    Secret,
    Unknown,
    leaves,
    reveal,
    shown,
)

from tests.unit.template.generate import CONDITIONS, PARAMETERS, Generator
from tests.unit.template.support import Stack, expand, group, hot, value

SCALE = int(os.environ.get("HEARTH_FUZZ", "1"))

SCHEMAS = PARAMETERS | {
    "size": {
        "type": "number",
        "default": 2,
        "constraints": [{"range": {"min": 0}}, {"modulo": {"step": 1, "offset": 0}}],
    },
    "word": {
        "type": "string",
        "default": "a",
        "hidden": True,
        "constraints": [{"allowed_values": ["a"]}, {"length": {"max": 3}}, {"custom_constraint": "dns_name"}],
    },
}
FILES = {
    "top": {
        "heat_template_version": "2021-04-16",
        "parameter_groups": [{"label": "L", "parameters": ["size"]}],
        "parameters": SCHEMAS,
        "conditions": CONDITIONS,
        "resources": {
            "v": value({"get_file": "child.yaml"}, condition="hot", deletion_policy="retain", metadata={"a": 1}),
            "e": {"type": "OS::Neutron::Net", "external_id": "an-id"},
            "g": group({"get_param": "size"}, {"type": "My::Child", "properties": {"text": "%index%", "names": ["a"]}})
            | {"update_policy": {"rolling_update": {"pause_time": 1}}, "depends_on": ["v"]},
            "r": group(1, value(1), removal_policies=[{"resource_list": ["0"]}], index_var="@@@"),
            "a": {
                "type": "OS::Heat::AutoScalingGroup",
                "properties": {"min_size": 1, "max_size": 2, "resource": value(1)},
            },
            "c": {
                "type": "OS::Heat::ResourceChain",
                "properties": {"resources": ["My::Child"], "resource_properties": {}},
            },
            "s": {
                "type": "OS::Heat::Stack",
                "properties": {"template": {"get_file": "cfn.template"}, "parameters": {"P": "b"}, "context": {}},
            },
        },
        "outputs": {
            "g": {"value": {"get_attr": ["g", "attributes", "o", 0]}, "condition": "hot", "description": "D"},
            "all": {"value": [{"get_attr": ["a", "resource.0", "value"]}, {"get_attr": ["s", "outputs"]}]},
        },
    },
    "child.yaml": {
        "heat_template_version": "2017-02-24",
        "parameters": SCHEMAS,
        "outputs": {"o": {"value": [{"get_param": ["table", "a"]}, {"resource_facade": "metadata"}]}},
    },
    "cfn.template": {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Parameters": {"P": {"Type": "String", "MinLength": 1, "AllowedValues": ["b"]}},
        "Mappings": {"M": {"b": {"c": True}}},
        "Conditions": {"C": {"Fn::Not": [{"Fn::FindInMap": ["M", {"Ref": "P"}, "c"]}]}},
        "Resources": {"R": {"Type": "OS::Neutron::Net"}},
        "Outputs": {"O": {"Value": {"Fn::If": ["C", {"Ref": "R"}, {"Fn::GetAtt": ["R", "x"]}]}}},
    },
    "environment": {
        "parameters": {"text": "t", "table": {"a": [1]}},
        "parameter_defaults": {"names": ["z"]},
        "parameter_merge_strategies": {"default": "deep_merge"},
        "resource_registry": {
            "My::Child": "child.yaml",
            "X::*": "OS::*",
            "resources": {"v": {"restricted_actions": ["update"]}},
        },
    },
}
NOISE = [
    *(bytes([byte]) for byte in b"\t\n\r\0\xff\"'{}[]:,&*!|>%#?-\\"),
    b"<<: ",
    b"&a ",
    b"*a ",
    b"!!int ",
    b"---\n",
    b"0x",
    b"\\u",
]


def seeds(rounds):
    for seed in range(rounds * SCALE):
        yield random.Random(seed)


def use(files, **options):
    bundle = bundle_of(files["top"], [files["environment"]] * 2, files)
    json.dumps(bundle.shown())
    stack = Stack(bundle, **options)
    json.dumps(shown([stack.outputs, stack.properties, stack.expansion.parameters]), allow_nan=False)


def survivors(attempts):
    """Anything but the product's own error ends the test."""
    count = 0
    for files, options in attempts:
        with contextlib.suppress(TemplateError):
            use(files, **options)
            count += 1
    return count


def slots(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from slots(data[key])


def test_damaged_bytes_give_only_our_errors():
    forms = [{name: dump(data).encode() for name, data in FILES.items()} for dump in (dump_yaml, json.dumps)]

    def attempts():
        for chance in seeds(120):
            files, name = dict(chance.choice(forms)), chance.choice(list(FILES))
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(files[name]))
                files[name] = files[name][:at] + chance.choice(NOISE) + files[name][at + chance.choice([0, 1, 9]) :]
            yield files, {}

    assert survivors((files, {}) for files in forms) == 2
    assert survivors(attempts()) < 120 * SCALE


def test_damaged_structures_give_only_our_errors():
    def attempts():
        for chance in seeds(200):
            files = json.loads(json.dumps(FILES))
            places = [slot for data in files.values() for slot in slots(data)]
            for holder, key in chance.sample(places, chance.randint(1, 2)):
                other, other_key = chance.choice(places)
                foreign = [{"get_resource": "e"}, {"get_attr": ["e", "x"]}, {"get_param": "word"}, other[other_key]]
                holder[key] = json.loads(json.dumps(chance.choice([*foreign, *[Generator(chance).any(1)] * 3])))
            options = {"known": chance.random() < 0.5, "unknown_parameters": chance.random() < 0.3}
            yield {name: json.dumps(data) for name, data in files.items()}, options

    assert 0 < survivors(attempts()) < 200 * SCALE


def expression_in(chance, leaves):
    generator = Generator(chance, leaves)
    expression = chance.choice([generator.text, generator.list, generator.map])(3)
    version = chance.choice(["2021-04-16"] * 3 + ["2013-05-23"])
    return expression, version, {"conditions": CONDITIONS} if version > "2016" else {}


def agrees(predicted, actual):
    if isinstance(predicted, Unknown):
        return predicted.source is None or actual == f"id-{predicted.source}"
    if isinstance(predicted, dict) and isinstance(actual, dict):
        return all(
            agrees(predicted[key], actual[key])
            if key in predicted and key in actual
            else key in predicted and predicted[key] == Unknown()
            for key in predicted | actual
        )
    if isinstance(predicted, list) and isinstance(actual, list):
        return len(predicted) == len(actual) and all(map(agrees, predicted, actual))
    return predicted == actual


def test_what_a_plan_knows_is_what_the_run_finds():
    late = [{"get_resource": "r"}, {"get_attr": ["r", "x"]}]
    compared = 0
    for chance in seeds(500):
        expression, version, more = expression_in(chance, {"text": late, "list": [{"str_split": ["-", late[1]]}]})
        resources = {"r": {"type": "OS::Neutron::Net"}, "v": value(expression)}
        template = hot({"parameters": PARAMETERS, "resources": resources, **more}, version)
        try:
            actual = expand(template).properties["v"]
        except TemplateError:
            with contextlib.suppress(TemplateError):
                expand(template, known=False)
            continue
        assert agrees(expand(template, known=False).properties["v"], actual), expression
        compared += 1
    assert compared > 100


def test_a_secret_changes_no_result_and_never_shows():
    secrets = {"s": "hunter2,a", "l": ["hunter2", "a"], "m": {"hunter2": "a", "a": "hunter2"}}
    declared = PARAMETERS | {"s": {"type": "string"}, "l": {"type": "comma_delimited_list"}, "m": {"type": "json"}}
    drawn = {"text": [{"get_param": "s"}], "list": [{"get_param": "l"}], "map": [{"get_param": "m"}]}
    concealed = 0
    for chance in seeds(500):
        expression, version, more = expression_in(chance, drawn)
        template = hot({"parameters": declared, "resources": {"v": value(expression)}, **more}, version)
        try:
            hidden = expand(template, secrets=secrets).properties["v"]
        except TemplateError as error:
            assert "hunter2" not in str(error), expression
            continue
        assert "hunter2" not in repr(hidden), expression
        assert reveal(hidden) == expand(template, parameters=secrets).properties["v"], expression
        concealed += any(isinstance(leaf, Secret) for leaf in leaves(hidden))
    assert concealed > 30
