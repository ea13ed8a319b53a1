import itertools

import networkx
import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.ordering import (
    BatchEnd,
    build_graph,
    cleanup_graph,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.steps import Roll
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import Unknown

from tests.unit.plan.toys import DISK, EARLY, LINK, THING, Sketch


@pytest.fixture
def sketch():
    return Sketch()


def order(graph, nodes):
    """Every `first<second` that the graph enforces among the named nodes."""
    assert networkx.is_directed_acyclic_graph(graph)
    return {f"{a}<{b}" for a, b in itertools.permutations(nodes, 2) if networkx.has_path(graph, nodes[a], nodes[b])}


def built(sketch):
    return order(build_graph(sketch.plan), sketch.plan.steps)


def cleaned(sketch):
    return order(cleanup_graph(list(sketch.plan.observed.values())), {key: key for key in sketch.plan.observed})


def test_declared_dependencies_hold_also_through_a_step_with_no_action(sketch):
    sketch.step("c", after=["b"])
    sketch.step("b", after=["a"], action=None)
    sketch.step("a")
    sketch.step("free")
    assert built(sketch) == {"a<b", "b<c", "a<c"}


def test_a_container_orders_all_that_is_inside_it(sketch):
    sketch.container("n", after=["a"])
    sketch.container("n/m")
    for address in ("a", "n/x", "n/m/y"):
        sketch.step(address)
    sketch.step("z", after=["n"])
    assert built(sketch) == {"a<n/x", "a<n/m/y", "n/x<z", "n/m/y<z", "a<z"}


def test_a_part_comes_after_what_its_owner_depends_on_and_before_its_owner(sketch):
    sketch.step("net")
    sketch.step("s/@port0", owner="s")
    sketch.step("s", after=["net"]).depends_on.append("s/@port0")
    assert built(sketch) == {"net<s/@port0", "s/@port0<s", "net<s"}


def test_what_needs_a_key_waits_for_all_that_provide_it(sketch):
    sketch.step("user", properties={"needs": ["k", "nobody's"]})
    sketch.step("a", properties={"provides": ["k"]})
    sketch.step("b", properties={"provides": ["k"]})
    sketch.step("other", properties={"provides": ["j"]})
    assert built(sketch) == {"a<user", "b<user"}


def test_a_name_that_leads_to_an_object_of_the_stack_is_a_dependency(sketch):
    sketch.existing("old")
    sketch.step("old", action="update")
    sketch.step("new")
    sketch.step("x", lookups={"network:old": "id-old"})
    sketch.step("y", lookups={"network:new": Unknown("new")})
    assert built(sketch) == {"old<x", "new<y"}


def test_a_follower_comes_after_what_it_follows(sketch):
    sketch.step("follower", followed=[sketch.step("s")])
    assert built(sketch) == {"s<follower"}


def test_many_providers_and_users_make_no_square_of_edges(sketch):
    for index in range(50):
        sketch.step(f"p{index}", properties={"provides": ["k"]})
        sketch.step(f"u{index}", properties={"needs": ["k"]})
    assert build_graph(sketch.plan).number_of_edges() < 500


def test_an_implied_edge_that_closes_a_cycle_is_dropped_and_no_other(sketch):
    sketch.step("user", properties={"needs": ["k"]})
    sketch.step("user2", properties={"needs": ["k"]})
    sketch.step("early", properties={"provides": ["k"]})
    sketch.step("late", properties={"provides": ["k"]}, after=["user"])
    assert built(sketch) == {"user<late", "early<user", "early<late", "early<user2", "late<user2", "user<user2"}


def test_of_two_that_need_each_other_one_goes_first(sketch):
    sketch.step("a", properties={"provides": ["j"], "needs": ["k"]})
    sketch.step("b", properties={"provides": ["k"], "needs": ["j"]})
    assert built(sketch) in ({"a<b"}, {"b<a"})


def test_batches_follow_each_other_and_the_last_has_no_pause_or_sweep(sketch):
    for address in ("spare", "a", "b", "c"):
        sketch.step(address)
    sketch.plan.rolls.append(Roll("g", [["a", "b"], ["c"]], pause=7, after=["spare"], sweeps=True))
    assert built(sketch) == {"spare<a", "spare<b", "spare<c", "a<c", "b<c"}
    graph = build_graph(sketch.plan)
    first, last = (node for node in networkx.topological_sort(graph) if isinstance(node, BatchEnd))
    assert [(end.members, end.pause, end.sweeps) for end in (first, last)] == [
        (("a", "b"), 7, True),
        (("c",), 0, False),
    ]
    assert order(graph, {"end": first} | {name: sketch.plan.steps[name] for name in "bc"}) == {"b<end", "end<c", "b<c"}


def test_an_irreversible_step_waits_for_all_that_does_not_wait_for_it(sketch):
    sketch.step("late", one_way=True)
    sketch.step("late2", one_way=True)
    sketch.step("behind", after=["late"])
    sketch.step("free")
    sketch.step("idle", action=None)
    assert built(sketch) == {"free<late", "free<late2", "late<behind", "free<behind"}


@pytest.mark.parametrize("action", ["update", "rebuild"])
def test_a_change_with_no_inverse_comes_last(sketch, action):
    sketch.existing("a")
    sketch.step("a", action=action).difference.effect.reversible = False
    sketch.step("free")
    assert built(sketch) == {"free<a"}


@pytest.mark.parametrize(
    ("type", "committed", "early", "is_last"),
    [(THING, True, True, True), (THING, True, False, False), (THING, False, True, False), (LINK, True, True, False)],
)
def test_a_replacement_comes_last_if_it_first_deletes_a_committed_object(sketch, type, committed, early, is_last):
    sketch.existing("a", type, committed=committed)
    sketch.step("a", type, action="replace")
    sketch.step("free")
    sketch.plan.early = {"a": "a reason"} if early else {}
    assert built(sketch) == ({"free<a"} if is_last else set())


def test_cleanup_reverses_the_dependencies_for_every_record_of_an_address(sketch):
    sketch.existing("a")
    sketch.existing("a", key="a2", retired=True)
    sketch.existing("b", depends_on=["a", "not there"])
    sketch.existing("free")
    assert cleaned(sketch) == {"b<a", "b<a2"}


def test_cleanup_knows_containers_and_parts(sketch):
    sketch.existing("n/s/@port0", key="port", owner="n/s")
    sketch.existing("n/s", key="s", depends_on=["n/s/@port0"])
    sketch.existing("z", depends_on=["n"])
    assert cleaned(sketch) == {"z<s", "s<port", "z<port"}


def test_cleanup_reverses_implied_edges(sketch):
    sketch.existing("a", properties={"provides": ["k"]})
    sketch.existing("b", properties={"needs": ["k"]})
    sketch.existing("c")
    sketch.existing("d", lookups={"network:c": "id-c"})
    assert cleaned(sketch) == {"b<a", "d<c"}


def test_a_record_may_depend_on_a_whole_type(sketch):
    sketch.existing("a", depends_on=[DISK.name])
    sketch.existing("disk", DISK)
    sketch.existing("free")
    assert cleaned(sketch) == {"a<disk"}


def test_records_that_depended_on_each_other_both_ways_are_still_deleted(sketch):
    sketch.existing("a", depends_on=["b"])
    sketch.existing("b", depends_on=["a"])
    assert cleaned(sketch) in ({"a<b"}, {"b<a"})


def test_deleted_before_covers_every_object_of_the_kind(sketch):
    sketch.existing("d1", DISK)
    sketch.existing("d2", DISK)
    sketch.existing("early", EARLY)
    sketch.existing("free")
    assert cleaned(sketch) == {"early<d1", "early<d2"}


def test_deleted_before_gives_way_to_a_declared_dependency(sketch):
    sketch.existing("d1", DISK, depends_on=["early"])
    sketch.existing("d2", DISK)
    sketch.existing("early", EARLY)
    assert cleaned(sketch) == {"d1<early", "early<d2", "d1<d2"}
