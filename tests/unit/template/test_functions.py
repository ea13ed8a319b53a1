import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Secret, Unknown

from tests.unit.template.support import Resources, expand, hot, refusal, value, value_of

DECLARED = {
    "zones": {"type": "json", "default": {"eu": ["ams", "fra"], "us": None}},
    "password": {"type": "string", "hidden": True, "default": "hunter2"},
    "vault": {"type": "json", "hidden": True, "default": {"hunter2": ["x"]}},
}
ID, IP, PASSWORD = "{get_resource: port}", "{get_attr: [port, ip]}", "{get_param: password}"
PORT = Unknown("port")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("{get_param: [zones, eu, '1']}", "fra"),
        ("{get_param: [zones, asia, 0]}", ""),
        ("{get_param: [zones, us]}", None),
        ("{get_param: 'OS::stack_name'}", "shop"),
        ("{get_attr: [port, ip, nothing]}", None),
        ("{list_join: [+, [a, null], null, [{z: 1, b: 2}]]}", 'a++{"b": 2, "z": 1}'),
        ("{str_replace: {template: $db $db_port, params: {$db: $db_port, $db_port: 5432}}}", "$db_port 5432"),
        ("{str_replace: {template: A B C, params: {A: false, B: null, C: [1]}}}", "False  [1]"),
        ("{str_split: [':', 'h:22', '-1']}", "22"),
        ("{digest: [MD5, '']}", "d41d8cd98f00b204e9800998ecf8427e"),
        ("{map_merge: [{a: {b: 1}}, null, {a: {c: 2}}]}", {"a": {"c": 2}}),
        ("{map_merge: {get_param: [zones, asia]}}", {}),
        ("{map_replace: [{a: x, b: [x]}, {keys: {a: c}, values: {x: y}}]}", {"c": "y", "b": ["x"]}),
        ("{list_concat_unique: [[2, [1]], null, [[1], 2.0, '2']]}", [2, [1], "2"]),
        ("{filter: [[b, {k: 1}], [a, b, {k: 1}]]}", ["a"]),
        ("{contains: [fra, {get_param: [zones, eu]}]}", True),
        ("{repeat: {for_each: {N: [a, b], M: {c: 0}}, template: {N: M}}}", [{"a": "c"}, {"b": "c"}]),
        ("{repeat: {for_each: {N: [a, b], M: [c, d]}, template: NM, permutations: false}}", ["ac", "bd"]),
        ("{make_url: {scheme: ssh, username: 'a b', host: '::1', port: 22, path: x}}", "ssh://a%20b@[::1]:22/x"),
        ("{make_url: {scheme: mailto, path: a, query: {s: /x y}}}", "mailto:a?s=/x+y"),
        ("{yaql: {expression: $.data.keys(), data: {get_param: zones}}}", ["eu", "us"]),
        ("[{if: [false, a]}, {k: {if: [{not: true}, b]}}, {if: [false, {get_resource: no}, c]}]", [{}, "c"]),
        ("{get_param: zones, also: 1}", {"get_param": "zones", "also": 1}),
    ],
)
def test_answers(expression, expected):
    assert json.dumps(value_of(expression, declared=DECLARED)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("{Ref: port}", "id-port"),
        ("{Fn::Select: [b, '{\"b\": 7}']}", 7),
        ("{Fn::Select: ['5', [a]]}", ""),
        ("{Fn::Base64: {Fn::Join: [-, {Fn::Split: [., {Fn::Replace: [{X: 1}, X.X]}]}]}}", "1-1"),
        ("{Fn::MemberListToMap: [K, V, [.member.0.K=a, .member.0.V=b=c, .member.1.K=d]]}", {"a": "b=c"}),
        ("{digest: [md5, a]}", {"digest": ["md5", "a"]}),
    ],
)
def test_answers_of_the_first_version(expression, expected):
    assert value_of(expression, "2013-05-23") == expected


def test_a_function_that_is_too_new_is_data_with_a_warning():
    stack = expand(hot("outputs: {o: {value: {list_concat: [[a]]}}}", "ocata"))
    assert stack.outputs == {"o": {"list_concat": [["a"]]}}
    assert "line 2: list_concat: this is a function only from version 2017-09-01" in stack.warnings


@pytest.mark.parametrize(
    ("version", "expression", "words"),
    [
        ("2014-10-16", "{Fn::Join: ['', []]}", "not supported in version 2014-10-16"),
        ("2015-04-30", "{get_attr: [port]}", "takes a list"),
        ("2015-04-30", "{list_join: ['', [[a]]]}", "must be strings"),
        ("2016-04-08", "{repeat: {for_each: {N: {a: 1}}, template: N}}", "must be lists"),
        ("rocky", "{if: [true, a]}", "value if false"),
        ("rocky", "{if: [{get_resource: port}, a, b]}", "cannot be used in a condition"),
        ("rocky", "{list_join: ['', [1]]}", "not a number"),
        ("rocky", "{str_replace_strict: {template: AB, params: {AB: 1, A: 2}}}", "not in the template: A"),
        ("rocky", "{make_url: {hots: a}}", "not 'hots'"),
        ("rocky", "{get_resource: prot}", "Did you mean 'port'?"),
        ("rocky", "{resource_facade: metadata}", "only a nested template"),
        ("rocky", "{yaql: {expression: '[1] * 250001'}}", "250000"),
    ],
)
def test_refusals(version, expression, words):
    assert words in refusal(value_of, expression, version)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{{map_merge: [{{a: {ID}}}, {{b: {IP}}}, {{c: 1}}]}}", {"a": PORT, "b": UNKNOWN, "c": 1}),
        (f"{{list_concat_unique: [[{ID}, a], [{ID}]]}}", [PORT, "a"]),
        (f"{{list_concat_unique: [[{IP}, a]]}}", UNKNOWN),
        (f"{{filter: [[''], [{ID}, '']]}}", [PORT]),
        (f"{{repeat: {{for_each: {{N: [{ID}, a]}}, template: [N, N1, b]}}}}", [[PORT, UNKNOWN, "b"], ["a", "a1", "b"]]),
        (f"{{str_replace: {{template: A, params: {{A: b, C: {IP}}}}}}}", "b"),
        (f"{{list_join: ['', [a, {ID}]]}}", UNKNOWN),
        (f"{{if: [true, {ID}, a]}}", PORT),
        (f"{{list_concat: [[a], [{PASSWORD}]]}}", ["a", Secret("hunter2")]),
        (f"{{list_join: ['', [a, {PASSWORD}]]}}", Secret("ahunter2")),
        (f"{{yaql: {{expression: $.data.len(), data: {PASSWORD}}}}}", Secret(7)),
        (f"{{yaql: {{expression: $.data.a + 1, data: {{a: 1, b: {IP}}}}}}}", 2),
        (f"{{yaql: {{expression: '$.data.skip(1)', data: [a, {ID}, {IP}, b]}}}}", [PORT, UNKNOWN, "b"]),
        (f"{{yaql: {{expression: $.data.keys(), data: {{a: {IP}}}}}}}", ["a"]),
        *(
            (f"{{yaql: {{expression: '{expression}', data: [a, {IP}]}}}}", UNKNOWN)
            for expression in (
                *("$.data.where($ != null).len()", "$.data.where($).len()", "$.data.where(isString($)).len()"),
                *("$.data.flatten().len()", "$.data.distinct().len()", "$.data.toSet().len()", "str($.data)"),
                *("b in $.data", "$.data.orderBy($).first()", "$.data.join(x)", "$.data[1]?.x", "$.data.all()"),
                *("$.data = [a, null]", "$.data.indexOf(null)", "isList(coalesce($.data[1], []))"),
            )
        ),
        ("{get_param: [vault, hunter2, 0]}", Secret("x")),
        ("{map_merge: [{get_param: vault}]}", Secret({"hunter2": ["x"]})),
    ],
)
def test_unknowns_and_secrets_spread_no_further_than_they_must(expression, expected):
    assert value_of(expression, declared=DECLARED, known=False) == expected


def test_all_mistakes_come_at_once_in_the_order_of_their_lines():
    template = hot("""
        parameters:
          size: {type: number, default: big}
        resources:
          a: {type: OS::Heat::Value, propertes: {}}
          b:
            type: OS::Nova::Server
            properties:
              name: {get_param: nme}
              image: {digest: [md5]}
          c: {type: OS::Heat::None, depends_on: [d]}
          d: {type: OS::Heat::None, depends_on: [e]}
          e: {type: OS::Heat::None, depends_on: [c]}
        outputs:
          o: {value: {get_attr: [z, ip]}}
    """)
    head, *lines = refusal(expand, template).splitlines()
    assert head == "6 problems:"
    assert [line.split(":")[0] for line in lines] == [f"- template.yaml, line {n}" for n in (3, 5, 9, 10, 11, 15)]
    assert lines[4].endswith("circular dependency among the resources c, d, e")


def test_an_output_fails_by_itself_unless_it_names_an_attribute_that_the_type_lacks():
    stack = expand(hot("outputs: {bad: {value: {str_split: [',', a, 3]}}, good: {value: 1}}"))
    bad, good = stack.expansion.outputs
    assert good.value(stack.resources) == 1
    assert "output bad: str_split" in refusal(bad.value, stack.resources)
    template = hot({"resources": {"v": value(1)}, "outputs": {"o": {"value": {"get_attr": ["v", "worth"]}}}})
    assert "no attribute 'worth'" in refusal(expand, template)


def test_conditions_decide_what_exists():
    template = """
        AWSTemplateFormatVersion: 2010-09-09
        Parameters: {Tier: {Type: String}}
        Mappings: {Tiers: {gold: {Spare: true}, tin: {Spare: false}}}
        Conditions:
          Spare: {Fn::FindInMap: [Tiers, {Ref: Tier}, Spare]}
          Alone: {Fn::Not: [{Fn::Or: [Spare, false]}]}
        Resources:
          Main: {Type: OS::Nova::Server, DependsOn: Twin}
          Twin: {Type: OS::Nova::Server, Condition: Spare}
        Outputs: {Last: {Value: {Fn::If: [Alone, {Ref: Main}, {Ref: Twin}]}}}
    """
    gold, tin = (expand(template, parameters={"Tier": tier}) for tier in ("gold", "tin"))
    assert (list(gold.nodes), gold.outputs) == (["Twin", "Main"], {"Last": "id-Twin"})
    assert (list(tin.nodes), tin.outputs, tin.nodes["Main"].depends_on) == (["Main"], {"Last": "id-Main"}, ())


def test_circular_conditions_are_named():
    template = hot({"conditions": {"a": {"not": "b"}, "b": {"not": "a"}}, "resources": {"v": value(1, condition="a")}})
    assert "circular definition of the conditions a, b" in refusal(expand, template)


def test_equal_traces_give_equal_results_and_different_ones_do_not():
    class Offline(Resources):
        def attribute(self, address, name):
            return Unknown(trace=name)

    def trace(template, *path):
        expression = {"str_replace": {"template": template, "params": {"A": {"get_attr": ["port", *path]}}}}
        stack = expand(hot({"resources": {"port": {"type": "OS::Neutron::Port"}, "v": value(expression)}}))
        return stack.nodes["v"].properties(Offline())["value"].trace

    assert trace("A:80", "ips", 0) == trace("A:80", "ips", 0)
    assert (
        len({"", trace("A:80", "ips", 0), trace("A:81", "ips", 0), trace("A:80", "ips", 1), trace("A:80", "mac", 0)})
        == 5
    )


def test_yaql_does_not_count_a_key_that_may_be_left_out():
    inner = hot("""
        parameters: {ip: {type: string}}
        resources:
          it:
            type: OS::Heat::Value
            properties:
              value: {yaql: {expression: $.data.len(), data: {a: 1, b: {if: [{equals: [{get_param: ip}, x]}, 2]}}}}
    """)
    outer = hot(f"resources: {{port: {{type: OS::Neutron::Port}}, part: {{type: a.yaml, properties: {{ip: {IP}}}}}}}")
    found = [expand(outer, files={"a.yaml": inner}, known=known).properties["part/it"] for known in (False, True)]
    assert found == [{"value": UNKNOWN}, {"value": 1}]


def test_yaql_takes_long_lists_and_texts():
    names = [f"node-{number:04}" for number in range(5000)]
    joined = {"yaql": {"expression": "$.data.distinct().join(',')", "data": names + names[:5]}}
    template = hot({"resources": {"it": {"type": "OS::Heat::Value", "properties": {"value": joined}}}})
    assert expand(template).properties["it"]["value"] == ",".join(names)
