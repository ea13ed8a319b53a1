import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.facets import use_of
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.schema import Invalid
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.claims import Claims
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Unknown

from tests.unit.plan.toys import BOX, DISK, LINK, THING, YIELDING, Sketch

ONE, TWO = ("ip", "10.0.0.1"), ("ip", "10.0.0.2")


@pytest.fixture
def sketch():
    return Sketch()


def claiming(*claims):
    return {"claims": list(claims)}


def in_the_way(sketch, step):
    return {holder.record.key: claims for holder, claims in Claims(sketch.plan).in_the_way(step.resource)}


def foreseen(sketch):
    """Who is deleted first, and who gives way without that."""
    claims = Claims(sketch.plan)
    for step in sketch.plan.acting():
        claims.foresee(step)
    return sketch.plan.early, sketch.plan.yielding


def rivalries(sketch):
    return [(step.address, str(why)) for step, why in Claims(sketch.plan).rivalries()]


def test_a_holder_is_in_the_way_with_the_claims_that_are_wanted(sketch):
    sketch.existing("old", THING, claiming(ONE, TWO, ("ip", "other")))
    sketch.existing("bystander", THING, claiming(("name", "10.0.0.1")))
    assert in_the_way(sketch, sketch.step("new", THING, claiming(ONE, TWO))) == {"old": {ONE, TWO}}


@pytest.mark.parametrize(("live", "external"), [(None, False), ({"deleting": True}, False), ({}, True)])
def test_what_is_gone_going_or_external_holds_nothing(sketch, live, external):
    sketch.existing("old", THING, claiming(ONE), external=external).live = live
    assert in_the_way(sketch, sketch.step("new", THING, claiming(ONE))) == {}


@pytest.mark.parametrize(
    ("type", "action", "wanted"), [(YIELDING, None, TWO), (YIELDING, "update", ONE), (THING, "update", TWO)]
)
def test_a_holder_that_stays_and_will_not_let_go_is_left_alone(sketch, type, action, wanted):
    sketch.existing("old", type, claiming(ONE))
    sketch.step("old", type, claiming(wanted), action)
    assert in_the_way(sketch, sketch.step("new", type, claiming(ONE))) == {}


def test_a_second_record_of_the_same_link_is_not_in_its_way(sketch):
    sketch.existing("link", LINK, claiming(ONE))
    sketch.existing("link", LINK, claiming(ONE), key="twin")
    sketch.existing("other", LINK, claiming(ONE, TWO))
    assert in_the_way(sketch, sketch.step("link", LINK, claiming(ONE), "update")) == {"other": {ONE}}


def test_two_that_swap_both_let_go_and_neither_is_deleted(sketch):
    for address, held, wanted in (("a", ONE, TWO), ("b", TWO, ONE)):
        sketch.existing(address, YIELDING, claiming(held))
        sketch.step(address, YIELDING, claiming(wanted), "update")
    assert foreseen(sketch) == ({}, {"a": {"detach"}, "b": {"detach"}})
    assert rivalries(sketch) == []


@pytest.mark.parametrize(
    ("type", "address", "expected"),
    [
        (THING, "old", ({"old": "the new one needs its CIDR"}, {})),
        (THING, "heir", ({"old": "heir needs its CIDR"}, {})),
        (YIELDING, "old", ({}, {"old": {"detach"}})),
    ],
)
def test_a_holder_is_deleted_first_only_if_it_cannot_let_go(sketch, type, address, expected):
    sketch.existing("old", type, claiming(("CIDR:inside", "x")))
    sketch.step(address, type, claiming(("CIDR:inside", "x")))
    assert foreseen(sketch) == expected


def test_a_replacement_that_wants_nothing_of_the_old_one_leaves_it_until_the_commit(sketch):
    sketch.existing("a", THING, claiming(ONE))
    sketch.step("a", THING, claiming(TWO), "replace")
    assert foreseen(sketch) == ({}, {})


def test_the_users_of_what_goes_first_give_way_too(sketch):
    use = use_of(*sketch.existing("a", THING, claiming(ONE)).object_id)
    sketch.existing("link", LINK, claiming(use))
    sketch.existing("user", YIELDING, claiming(use))
    sketch.step("a", THING, claiming(ONE), "replace")
    assert [each.record.key for each in Claims(sketch.plan).users(sketch.plan.observed["a"])] == ["user", "link"]
    early = {"link": "it uses a, which is stopped or deleted first", "a": "the new one needs its ip"}
    assert foreseen(sketch) == (early, {"user": {"detach"}})


@pytest.mark.parametrize(
    ("strategy", "early", "yielding"),
    [("auto", {"link"}, {"s": {"stop", "detach"}}), ("delete_old", {"link", "s"}, {})],
)
def test_a_machine_is_stopped_for_its_successor_unless_it_goes_first(strategy, early, yielding):
    sketch = Sketch(strategy=strategy)
    sketch.existing("link", LINK, claiming(use_of(*sketch.existing("s", BOX).object_id)))
    sketch.step("s", BOX, action="replace")
    foreseen(sketch)
    assert (set(sketch.plan.early), sketch.plan.yielding) == (early, yielding)


def test_an_external_object_neither_takes_nor_gives_way(sketch):
    sketch.existing("old", THING, claiming(ONE))
    sketch.step("new", THING, claiming(ONE)).resource.record.external = True
    sketch.existing("s", BOX, external=True)
    sketch.step("s", BOX, action="replace")
    assert foreseen(sketch) == ({}, {})


def test_a_user_that_stays_in_the_template_is_never_deleted_first(sketch):
    use = use_of(*sketch.existing("a", THING, claiming(ONE)).object_id)
    sketch.existing("user", THING, claiming(use))
    sketch.step("user", THING, claiming(use), None)
    sketch.step("a", THING, claiming(ONE), "replace")
    with pytest.raises(Invalid, match=r"user would have to be deleted first .* stays in the template"):
        foreseen(sketch)


@pytest.mark.parametrize(
    ("type", "strategy", "record", "refusal"),
    [
        (THING, "auto", {"deletion_policy": "Retain"}, "it is to be retained"),
        (THING, "auto", {"deletion_policy": "Retain", "phase": "creating"}, None),
        (LINK, "auto", {"deletion_policy": "Retain"}, None),
        (DISK, "keep_old", {}, "keep_old cannot work here: the new one needs its ip"),
        (DISK, "keep_old", {"committed": False}, None),
        (DISK, "auto", {}, None),
        (THING, "keep_old", {}, None),
    ],
)
def test_what_must_be_kept_is_never_deleted_first(type, strategy, record, refusal):
    sketch = Sketch(strategy=strategy)
    sketch.existing("a", type, claiming(ONE), **record)
    sketch.step("a", type, claiming(ONE), "replace")
    if refusal:
        with pytest.raises(Invalid, match=refusal):
            foreseen(sketch)
    else:
        assert set(foreseen(sketch)[0]) == {"a"}


@pytest.mark.parametrize(
    ("claim", "are_rivals"),
    [(ONE, True), (("ip", Unknown("net"), "x"), True), (("ip", UNKNOWN, "x"), False), (("shared", "x"), False)],
)
def test_two_are_rivals_for_an_exclusive_claim_that_is_surely_the_same(sketch, claim, are_rivals):
    sketch.step("s/@port0", THING, claiming(claim), owner="s")
    sketch.step("b", THING, claiming(claim))
    assert rivalries(sketch) == ([("b", "it wants the same address as s")] if are_rivals else [])


def test_the_newcomer_is_blamed_and_not_the_idle_holder(sketch):
    sketch.existing("holder", THING, claiming(ONE))
    sketch.step("new", THING, claiming(ONE))
    sketch.step("holder", THING, claiming(ONE), None)
    assert rivalries(sketch)[0] == ("new", "it wants the same address as holder")


def test_two_that_do_nothing_are_no_rivals(sketch):
    for address in "ab":
        sketch.existing(address, THING, claiming(ONE))
        sketch.step(address, THING, claiming(ONE), None)
    assert rivalries(sketch) == []
