import random

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.steps import QuotaUse
from ansible_collections.hearth.openstack.plugins.module_utils._engine.preview.changes import (
    Change,
    Drift,
    OutputChange,
    Preview,
    PropertyChange,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.preview.render_text import render_text
from ansible_collections.hearth.openstack.plugins.module_utils._engine.text import printable, printable_lines
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import KNOWN_LATER, MASK

SERVER = "OS::Nova::Server"


def shown(*changes, **more):
    return render_text(Preview("shop", list(changes), **more)).splitlines()


def details(before, after):
    change = Change("web", SERVER, "update", properties=[PropertyChange("p", before, after)])
    return [line[6:] for line in shown(change)[1:-1]]


def member(name, *properties, action="update", group="workers", **more):
    properties = [PropertyChange(*item) for item in properties]
    return Change(f"{group}/{name}", SERVER, action, properties=properties, group=group, member=str(name), **more)


def test_replacement_says_what_is_lost_kept_and_forced():
    web = Change("web", SERVER, "replace", data_loss=True, keeps=["port 10.0.0.7", "198.18.0.9"])
    web.properties = [PropertyChange("name", "a", "b"), PropertyChange("key_name", "live", None, True)]
    mount = Change("mount", "OS::Cinder::VolumeAttachment", "update", "moves to the new server")
    assert shown(web, mount, Change("workers/3/box", SERVER, "create"), quotas=[QuotaUse("instances", 5, 10)]) == [
        "-/+ web (OS::Nova::Server): replaced, its disk is lost; keeps port 10.0.0.7, 198.18.0.9",
        '      key_name: "live" -> null   # forces replacement',
        '      name: "a" -> "b"',
        "  ~ mount (OS::Cinder::VolumeAttachment): moves to the new server",
        "  + workers/3/box (OS::Nova::Server)",
        "Data is lost in web.",
        "Plan: 1 to create, 1 to update, 1 to replace, 0 to delete. Peak quota: instances 5 of 10.",
    ]


def test_risks_moves_and_rebuilds_are_named():
    assert shown(
        Change("key", "K", "replace", "its name is taken", deletes_first=True, downtime=True, reversible=False),
        Change("new", "T", "move", moved_from="old"),
        Change("web", SERVER, "rebuild"),
    ) == [
        "-/+ key (K): replaced; its name is taken [deleted first, downtime, not reversible]",
        "  > new (T): moved from old",
        "  ! web (OS::Nova::Server): rebuilt",
        "Plan: 0 to create, 0 to update, 1 to rebuild, 1 to replace, 0 to delete, 1 to move.",
    ]


def test_outputs_drift_and_notes_show_without_a_change():
    assert shown() == ["No changes."]
    assert shown(
        outputs=[OutputChange("url", "a", KNOWN_LATER), OutputChange("new", None, 1), OutputChange("old", 2, None)],
        drift=[Drift(address, "T", "added", "a rule") for address in ("a", "b")],
        notes=["Mind this."],
    ) == [
        "Outputs:",
        '  ~ url: "a" -> (known after the run)',
        "  + new: 1",
        "  - old: 2",
        "Changed outside the stack, and left as it is:",
        "  ? a and b (T): a rule",
        "Note: Mind this.",
        "No resource changes.",
    ]


def test_create_is_brief():
    given = {"flavor": "m1.tiny", "user_data": "a\nb\nc\n", "metadata": {}, "name": "x" * 500, "admin": False}
    lines = shown(member(0, *((name, None, value) for name, value in given.items()), action="create"))[1:-1]
    assert [line.strip() for line in lines] == [
        'flavor: "m1.tiny"',
        "user_data: (3 lines)",
        f'name: "{"x" * 68}...',
        "admin: false",
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            {"same": 1, "gone": 2, "deep": {"x": 1, "y": 2}},
            {"same": 1, "deep": {"x": True, "y": 2}, 7: "new"},
            ["p:", "  - gone: 2", "  ~ deep:", "      ~ x: 1 -> true", '  + 7: "new"'],
        ),
        (MASK, MASK, ["p: ****** (a secret changes)"]),
        (None, [], ["p: null -> []"]),
        ({}, None, ["p: {} -> null"]),
        (["a", "b"], ["b", "a"], ['p: ["a", "b"] -> ["b", "a"]']),
        ("a\nb", "a\nb\n", ["p:", "  (the final line break is added)"]),
        ("a\r\n", "a\n", ["p:", "  - a\\r", "  + a"]),
        ("a\nb\n", KNOWN_LATER, ['p: "a\\nb\\n" -> (known after the run)']),
        (["x" * 60, "y"], ["x" * 60, "z"], ["p:", f'    "{"x" * 60}"', '  - "y"', '  + "z"']),
    ],
)
def test_difference_of_values(before, after, expected):
    assert details(before, after) == expected


def test_long_text_gets_a_line_diff():
    before = "".join(f"line {number}\n" for number in range(20))
    assert [line.strip() for line in details(before, before.replace("line 10", "ten"))] == [
        *("p:", "... 8 unchanged", "line 8", "line 9"),
        *("- line 10", "+ ten"),
        *("line 11", "line 12", "... 7 unchanged"),
    ]


@pytest.mark.parametrize("seed", range(30))
def test_line_diff_turns_the_old_text_into_the_new(seed):
    chance = random.Random(seed)
    old = chance.choices("abcdefgh", k=chance.randint(2, 60))
    new = [chance.choice("xyab") if chance.random() < 0.1 else line for line in old if chance.random() < 0.95]
    new.insert(chance.randint(0, len(new)), "z")
    rest, rebuilt = iter(old), []
    for line in details("\n".join(old), "\n".join(new))[1:]:
        sign, text = line[2], line[4:]
        if text.startswith("..."):
            rebuilt += [next(rest) for _ in range(int(text.split()[1]))]
            continue
        assert sign == "+" or next(rest) == text
        rebuilt += [text] * (sign != "-")
    assert rebuilt == new and not list(rest)


def test_members_that_differ_by_their_own_name_fold():
    changes = [member(n, ("flavor", "m1.tiny", "m1.small"), ("name", f"vm{n}", f"web-{n}")) for n in range(1000)]
    changes[7].properties[0].after = "m2.small"
    assert shown(*changes) == [
        "  ~ workers/0, workers/1 and 997 more (OS::Nova::Server)",
        "      # members 0-6, 8-999",
        '      flavor: "m1.tiny" -> "m1.small"',
        '      name: "vm<member>" -> "web-<member>"',
        "  ~ workers/7 (OS::Nova::Server)",
        '      flavor: "m1.tiny" -> "m2.small"',
        '      name: "vm7" -> "web-7"',
        "Plan: 0 to create, 1000 to update, 0 to replace, 0 to delete.",
    ]


def test_members_fold_although_each_has_its_own_addresses_and_ids():
    changes = [
        member(name, ("peer", f"{n:08}-aaaa-bbbb-cccc-0123456789ab", KNOWN_LATER), ("name", "", name), action="replace")
        for n, name in enumerate(["k3x9qa", "p0w7zb"])
    ]
    changes[0].keeps, changes[1].keeps = ["port 10.0.0.1"], ["port 10.0.0.2"]
    assert shown(*changes)[:-1] == [
        "-/+ workers/k3x9qa and workers/p0w7zb (OS::Nova::Server): replaced; each keeps its IP addresses",
        '      peer: "<id>" -> (known after the run)',
        '      name: "" -> "<member>"',
    ]


def test_members_of_nested_groups_fold():
    changes = [member(i, ("name", "a", f"r{o}-n{i}"), group=f"racks/{o}/nodes") for o in range(2) for i in range(3)]
    assert shown(*changes)[:-1] == [
        "  ~ racks/0/nodes/0, racks/0/nodes/1 and 4 more (OS::Nova::Server)",
        "      # members 0/0-2, 1/0-2",
        '      name: "a" -> "r<outer member>-n<member>"',
    ]


@pytest.mark.parametrize(
    "other",
    [{"data_loss": True}, {"downtime": True}, {"reversible": False}, {"deletes_first": True}, {"reason": "x"},
     {"keeps": ["port 1"]}, {"group": "others"}, {"action": "delete"}],
)  # fmt: skip
def test_members_that_fare_differently_do_not_fold(other):
    assert sum(SERVER in line for line in shown(member(0), member(1, **other))) == 2


def test_paint_gets_each_line_with_its_tone():
    preview = Preview("s", [Change("a", "T", "create"), Change("b", "T", "delete"), member(0)], notes=["n"])
    painted = render_text(preview, lambda line, tone: f"{tone}|{line}").splitlines()
    assert [line.partition("|")[0] for line in painted[:-1]] == ["add", "remove", "change", "note"]


def test_no_field_carries_a_control_character():
    bad = "x\x1b[2J\r\n\x9b\u202e\u2028\udc80"
    properties = [PropertyChange(bad, {bad: bad}, {bad: [bad]}), PropertyChange(bad, bad, bad * 2)]
    changes = [
        Change(f"{bad}/{bad}{n}", bad, action, bad, True, properties=properties, keeps=[bad], moved_from=bad)
        for action in ("create", "replace")
        for n in range(5)
    ]
    for n, change in enumerate(changes):
        change.group, change.member = bad, f"{bad}{n % 5}"
    drift = [Drift(bad, bad, "changed", bad, properties)]
    text = render_text(Preview(bad, changes, [OutputChange(bad, bad, 1)], [QuotaUse(bad, 1, 2)], drift, [bad]))
    assert all(line.isprintable() and not line.startswith(("\\", "x")) for line in text.split("\n"))


def test_printable_spares_ordinary_text():
    assert printable("größe 日本 {{ x }} \\n") == "größe 日本 {{ x }} \\n"
    assert printable("a\x1b[0m\n\u202e\U000e0041") == "a\\u001b[0m\\n\\u202e\\U000e0041"
    assert printable_lines("a\r\nb") == "a\\r\nb"
