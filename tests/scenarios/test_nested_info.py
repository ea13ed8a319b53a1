"""What stack_info tells of groups and nested stacks."""

from tests.support.hot import attr, group, hot, param, ref, resource

WORD = resource("Heat::Value", value="word")


def listed(stack):
    result = stack.call("stack_info").succeeded()
    assert result.returned["warnings"] == []
    return {each["address"]: each for each in result.returned["stacks"][0]["nested_stacks"]}


def test_lists_each_at_every_depth_with_the_id_that_the_template_sees(stack):
    files = {
        "cell.yaml": hot(inner=group(0, WORD), outputs={"id": param("OS::stack_id")}),
        "empty.yaml": hot(),
    }
    template = hot(
        cells=group(3, resource("cell.yaml")),
        steps=resource("Heat::ResourceChain", resources=["OS::Heat::None"]),
        empty={"type": "Shop::Empty"},
        outputs={"cells": ref("cells"), "first": attr("cells", "resource.0.id")},
    )
    outputs = stack.deploy(template, {"resource_registry": {"Shop::Empty": "empty.yaml"}}, files).succeeded().outputs
    stack.call("stack_scale", group="cells", remove=["1"]).succeeded()
    found = listed(stack)
    assert [(address, each["type"], each["parent"], each["members"]) for address, each in found.items()] == [
        ("cells", "OS::Heat::ResourceGroup", None, ["0", "2"]),
        ("cells/0", "cell.yaml", "cells", None),
        ("cells/0/inner", "OS::Heat::ResourceGroup", "cells/0", []),
        ("cells/2", "cell.yaml", "cells", None),
        ("cells/2/inner", "OS::Heat::ResourceGroup", "cells/2", []),
        ("empty", "Shop::Empty", None, None),
        ("steps", "OS::Heat::ResourceChain", None, None),
    ]
    assert outputs == {"cells": found["cells"]["id"], "first": found["cells/0"]["id"]}
    assert [each["address"] for each in stack.call("stack_info").returned["stacks"][0]["resources"]] == ["steps/0"]


def test_condition_that_comes_from_a_resource_is_decided(stack):
    def maybe(wanted):
        return group(1, WORD) | {"condition": {"equals": [param("word"), wanted]}}

    files = {"part.yaml": hot(parameters={"word": {"type": "string"}}, on=maybe("word"), off=maybe("other"))}
    stack.deploy(hot(word=WORD, part=resource("part.yaml", word=attr("word", "value"))), files=files).succeeded()
    assert list(listed(stack)) == ["part", "part/on"]


def test_failed_run_shows_the_old_and_the_new_until_it_is_undone(stack):
    stack.deploy(hot(old=group(1, WORD))).succeeded()
    stack.deploy(hot(new=group(1, resource("Heat::TestResource", fail=True))), rollback=False).failed("new/0")
    assert list(listed(stack)) == ["new", "old"]
    stack.call("stack_rollback").succeeded()
    assert list(listed(stack)) == ["old"]
