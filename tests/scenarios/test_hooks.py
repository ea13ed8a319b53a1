"""Heat's hooks, as pauses."""

from tests.support.hot import group, hot, resource
from tests.support.pauses import TWO, Roll, names, workers


def hooks(**by_name):
    return {"resource_registry": {"resources": {name: {"hooks": chosen} for name, chosen in by_name.items()}}}


def chain(suffix=""):
    return hot(
        a=resource("Neutron::Net", name=f"a{suffix}"),
        b=resource("Neutron::Net", ["a"], name=f"b{suffix}"),
        c=resource("Neutron::Net", ["b"], name=f"c{suffix}"),
    )


def story(stack, **options):
    """Each hook, with the networks that there are at it."""
    return [
        (paused["hook"], paused["address"], " ".join(sorted(net["name"] for net in stack.project.network("networks"))))
        for paused in Roll(stack, pause=["hooks"], **options)
    ]


def test_each_hook_pauses_at_its_resource(stack, project):
    every = hooks(b=[f"{when}-{action}" for when in ("pre", "post") for action in ("create", "update", "delete")])
    assert story(stack, **stack.inputs(chain(), every)) == [("pre-create", "b", "a"), ("post-create", "b", "a b")]
    assert story(stack, **stack.inputs(chain(), every)) == []
    updated = story(stack, **stack.inputs(chain("2"), every))
    assert updated == [("pre-update", "b", "a2 b c"), ("post-update", "b", "a2 b2 c")]
    assert story(stack, state="absent") == [("pre-delete", "b", "a2 b2 c2"), ("post-delete", "b", "")]
    assert stack.call("stack_info").returned["stacks"] == []


def test_resource_that_leaves_with_its_hook_meets_it(stack):
    stack.deploy(chain(), hooks(c=["pre-delete", "post-delete"])).succeeded()
    shorter = chain()
    del shorter["resources"]["c"]
    roll = Roll(stack, pause=["hooks"], **stack.inputs(shorter))
    last = next(paused for paused in roll if paused["hook"] == "post-delete")
    assert roll.call().unchanged().returned["paused"]["token"] == last["token"]
    ended = roll.call(resume=last["token"]).succeeded().returned
    assert (ended["paused"], ended["revision"], ended["stack"]["status"]) == (None, 2, "UPDATE_COMPLETE")


def test_hooks_reach_groups_and_their_members_by_pattern(stack):
    nets = hot(nets=group(2, resource("Neutron::Net", name="n%index%")))
    rules = {"resource_registry": {"resources": {"n*": {"hooks": "post-create", "1": {"hooks": "pre-create"}}}}}
    assert story(stack, **stack.inputs(nets, rules)) == [
        ("pre-create", "nets/1", "n0"),
        ("post-create", "nets", "n0 n1"),
    ]


def test_hooks_are_passed_with_a_warning_unless_asked_for(stack, project):
    run = stack.deploy(chain(), hooks(b="pre-create")).succeeded()
    assert "pause: [hooks]" in run.printed and len(project.network("networks")) == 3
    assert "pause: [hooks]" not in stack.call("stack", pause=["hooks"]).unchanged().printed


def test_hooks_and_batches_take_turns(stack):
    rules = {"resource_registry": {"resources": {"workers": {"1": {"hooks": "pre-update"}}}}}
    stack.deploy(workers(2), rules).succeeded()
    roll = Roll(stack, pause=["hooks", "batches"], serial=1, **TWO)
    assert [each["hook"] or (names(each["done"]), names(each["next"])) for each in roll] == [
        ([], ["n0"]),
        (["n0"], []),
        "pre-update",
        ([], ["n1"]),
        (["n1"], []),
    ]
