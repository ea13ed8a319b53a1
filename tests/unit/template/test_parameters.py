import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template import coercion
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import Secret

from tests.unit.template.support import expand, hot, refusal


def declaring(kind, *constraints, **keys):
    schema = {"type": kind, "constraints": list(constraints), **keys}
    return hot({"parameters": {"p": schema}, "outputs": {"p": {"value": {"get_param": "p"}}}})


@pytest.mark.parametrize(
    ("kind", "given", "as_parameter", "as_property"),
    [
        ("string", 42, "42", "42"),
        ("string", 1.25, "1.25", None),
        ("number", " 12 ", 12, 12),
        ("number", "1e2", 100.0, 100.0),
        ("number", "inf", None, None),
        ("boolean", "On", True, None),
        ("boolean", "FALSE", False, False),
        ("comma_delimited_list", "p, q", ["p", " q"], ["p", " q"]),
        ("comma_delimited_list", ["p,q"], ["p,q"], ["p", "q"]),
        ("comma_delimited_list", [443], ["443"], None),
        ("json", '[{"k": null}]', [{"k": None}], [{"k": None}]),
        ("json", 3, 3, None),
        ("json", "{k}", None, None),
    ],
)
def test_conversions(kind, given, as_parameter, as_property):
    parent = {
        "resources": {"c": {"type": "c.yaml", "properties": {"p": given}}},
        "outputs": {"p": {"value": {"get_attr": ["c", "p"]}}},
    }
    for expected, run in (
        (as_parameter, lambda: expand(declaring(kind), parameters={"p": given})),
        (as_property, lambda: expand(hot(parent), files={"c.yaml": declaring(kind)})),
    ):
        if expected is None:
            assert "'p' must be" in refusal(run)
        else:
            assert json.dumps(run().outputs["p"]) == json.dumps(expected)


@pytest.mark.parametrize(
    ("kind", "constraint", "good", "bad"),
    [
        ("string", {"length": {"min": 2, "max": 3}}, "ééé", "toolong"),
        ("number", {"range": {"max": "9000.5"}}, 9000.5, 9001),
        ("number", {"modulo": {"step": 5, "offset": 2}}, -3, 7777770),
        ("number", {"allowed_values": ["8"]}, 8.0, 99999),
        ("comma_delimited_list", {"allowed_values": ["a", "b"]}, "b,a", "a,zebra"),
        ("string", {"allowed_pattern": "[a-z]+"}, "abc", "abc\n"),
        ("string", {"custom_constraint": "ip_addr"}, "fe80::1", "10.0.0.256"),
        ("string", {"custom_constraint": "net_cidr"}, "10.0.0.9/24", "10.0.0.0"),
        ("string", {"custom_constraint": "mac_addr"}, "FA-16-3e-00-00-01", "fa:16:3e:00:00"),
        ("string", {"custom_constraint": "dns_name"}, "a-b.example.", "-a.example"),
        ("string", {"custom_constraint": "dns_domain"}, "example.org.", "example.org"),
        ("string", {"custom_constraint": "iso_8601"}, "2030-02-28T10:00:00Z", "2030-02-30"),
        ("string", {"custom_constraint": "cron_expression"}, "*/90 1-5 * jan mon#2", "61 * * * *"),
        ("string", {"custom_constraint": "json_string"}, "[]", "[zebra]"),
    ],
)
def test_constraints_hold_and_quote_no_value(kind, constraint, good, bad):
    template = declaring(kind, constraint | {"description": "Ask the network team"}, hidden=True)
    assert isinstance(expand(template, parameters={"p": good}).outputs["p"], Secret)
    message = refusal(expand, template, parameters={"p": bad})
    assert "parameter 'p'" in message and "Ask the network team" in message
    assert str(bad).strip() not in message


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (declaring("String"), "use string"),
        (declaring("number", {"length": {"min": 1}}), "does not apply"),
        (declaring("number", {"modulo": {"step": 2, "offset": 2}}), "smaller"),
        (declaring("string", {"allowed_pattern": "("}), "not a valid regular expression"),
        (declaring("string", {"custom_constraint": "nova.flavour"}), "Did you mean 'nova.flavor'?"),
        (declaring("string", {"length": {"min": 5}}, default="a"), "the default of parameter 'p'"),
    ],
)
def test_wrong_declarations(template, words):
    assert words in refusal(expand, template, parameters={"p": "12345"})


def test_constraints_that_need_the_cloud_are_handed_on_once_each():
    child = declaring("comma_delimited_list", {"custom_constraint": "neutron.network"})
    resources = {name: {"type": "c.yaml", "properties": {"p": ["lan", name]}} for name in ("a", "b")}
    found = expand(hot({"resources": resources}), files={"c.yaml": child}).expansion.custom_constraints
    assert [each[:3] for each in found] == [("neutron.network", value, "p") for value in ("lan", "a", "b")]


def test_parameters_are_shown_as_text_and_secret_ones_are_secrets():
    declared = {"a": {"type": "json"}, "b": {"type": "comma_delimited_list"}, "c": {"type": "number"}}
    expansion = expand(hot({"parameters": declared}), parameters={"a": [1], "b": [1, 2]}, secrets={"c": 3}).expansion
    assert [expansion.parameters[name] for name in ("a", "b", "c", "OS::stack_name")] == [
        "[1]",
        "1,2",
        Secret("3"),
        "shop",
    ]
    assert expansion.has_secrets


def test_who_wins():
    template = declaring("string", default="template")
    environments = ["parameters: {p: first}", "parameters: {p: second}", "parameter_defaults: {p: default}"]
    assert expand(template, *environments, parameters={"p": "caller"}).outputs == {"p": "caller"}
    assert expand(template, *environments).outputs == {"p": "second"}
    assert expand(template, environments[2]).outputs == {"p": "default"}


@pytest.mark.parametrize(
    ("kind", "strategy", "old", "new", "merged"),
    [
        ("string", "merge", "a", "b", "ab"),
        ("comma_delimited_list", "merge", "a,b", ["c"], ["a", "b", "c"]),
        ("json", "merge", {"a": [1], "b": 1}, {"a": [2], "b": None}, {"a": [2], "b": 1}),
        (
            "json",
            "deep_merge",
            {"a": {"l": [1], "s": "x"}},
            {"a": {"l": [2], "s": "y"}},
            {"a": {"l": [1, 2], "s": "xy"}},
        ),
    ],
)
def test_merge_strategies(kind, strategy, old, new, merged):
    first = json.dumps({"parameters": {"p": old}, "parameter_merge_strategies": {"default": strategy}})
    assert expand(declaring(kind), first, json.dumps({"parameters": {"p": new}})).outputs == {"p": merged}


def test_what_an_environment_asks_in_vain_is_warned_of():
    environment = """
        event_sinks: [{type: zaqar-queue, target: q}]
        encrypted_param_names: [p]
        resource_registry: {resources: {db: {hooks: pre-create}}}
    """
    warnings = expand(hot(), environment).warnings
    assert all(word in warnings for word in ("event_sinks", "encrypted_param_names", "hooks"))


@pytest.mark.parametrize("convert", [coercion.to_string, coercion.to_integer, coercion.to_number, coercion.to_boolean])
def test_a_failed_coercion_quotes_nothing(convert):
    with pytest.raises(ValueError, match=r"^must be (?!.*hunter2)"):
        convert(["hunter2"])
