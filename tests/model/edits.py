"""The steps by which an author changes a design. Each does nothing where it does not apply."""

from tests.model.design import EXCLUSIVE, KINDS, OWN_IMAGE, Design, Part, template_of, used_by
from tests.model.dice import Table
from tests.model.view import look

EDITS = Table()
ENOUGH_PARTS = 6
EXTERNAL = {"volume": "volume", "port": "port", "server": "server"}
"""The kinds that may get an `external_id`, and the kind of their objects."""


def own(design: Design, *kinds: str) -> list[str]:
    return [name for name, part in design.items() if not part.external_id and (not kinds or part.kind in kinds)]


def new_part(story, design: Design, kind: str, linked: float = 0.25) -> str:
    dice, name = story.dice, story.new_name(kind)
    traits = {key: dice.choice(values) if dice.chance(0.5) else values[0] for key, values in KINDS[kind].traits.items()}
    design[name] = Part(kind, traits)
    for role in KINDS[kind].links:
        if role in KINDS[kind].needs or dice.chance(linked):
            link(story, design, name, role)
    return name


def link(story, design: Design, name: str, role: str) -> None:
    kinds = KINDS[design[name].kind].links[role]
    taken = {part.links.get(role) for part in design.values()} if role in EXCLUSIVE else set()
    fitting = [
        each
        for each in design
        if design[each].kind in kinds and each not in taken and name not in used_by(each, design)
    ]
    design[name].links[role] = story.dice.pick(fitting) or new_part(story, design, kinds[0], linked=0)


def drop(design: Design, name: str) -> None:
    design.pop(name, None)
    for other, part in list(design.items()):
        for role in [role for role, target in part.links.items() if target == name]:
            del part.links[role]
            if role in KINDS[part.kind].needs:
                drop(design, other)


@EDITS.add(3)
def add(story, design):
    if len(design) < ENOUGH_PARTS:
        [kind] = story.dice.choices(list(KINDS), [each.weight for each in KINDS.values()])
        new_part(story, design, kind)


@EDITS.add(2)
def remove(story, design):
    if len(design) > 2:
        drop(design, story.dice.pick(design))


@EDITS.add(8)
def change(story, design):
    traits = [(name, *each) for name in own(design) for each in KINDS[design[name].kind].traits.items()]
    if traits:
        name, trait, values = story.dice.choice(traits)
        others = [each for each in values if each != design[name].traits[trait]]
        if trait != "size":
            design[name].traits[trait] = story.dice.choice(others)


@EDITS.add(4)
def release(story, design):
    """The commonest edit of all: it rebuilds or replaces servers."""
    if name := story.dice.pick(own(design, "server", "group", "nested")):
        trait, traits = story.dice.choice(["image", "user_data"]), design[name].traits
        traits[trait] = story.dice.pick(each for each in KINDS["server"].traits[trait] if each != traits[trait])


@EDITS.add(1.5)
def grow(story, design):
    if name := story.dice.pick(own(design, "volume", "bootvolume")):
        design[name].traits["size"] += 1


@EDITS.add(2)
def relink(story, design):
    if roles := [(name, role) for name in own(design) for role in KINDS[design[name].kind].links]:
        name, role = story.dice.choice(roles)
        if role in design[name].links and role not in KINDS[design[name].kind].needs:
            del design[name].links[role]
        elif len(design) < ENOUGH_PARTS + 2:
            link(story, design, name, role)


@EDITS.add(3)
def rename(story, design):
    if not (old := story.dice.pick(design)):
        return
    new = story.new_name(design[old].kind)
    part = design[new] = design.pop(old)
    part.formerly = (*part.formerly, old) if story.dice.chance(0.8) else ()
    for other in design.values():
        other.links = {role: new if target == old else target for role, target in other.links.items()}


@EDITS.add(2)
def set_policy(story, design):
    if name := story.dice.pick(each for each in own(design) if KINDS[design[each].kind].policies):
        part = design[name]
        part.policy = story.dice.pick(each for each in ("Delete", *KINDS[part.kind].policies) if each != part.policy)


@EDITS.add(2.5)
def set_external_id(story, design):
    if not (name := story.dice.pick(each for each in design if design[each].kind in EXTERNAL)):
        return
    part, held = design[name], story.memory.id_at(name)
    if part.external_id and story.dice.chance(0.6):
        part.external_id = None
    elif held and not part.external_id and story.dice.chance(0.5):
        part.external_id = held
    else:
        part.external_id = story.stranger.make(EXTERNAL[part.kind])


@EDITS.add(2.5)
def import_object(story, design):
    """Mostly as it is. The other traits are updates, or differences that are refused."""
    if len(design) < ENOUGH_PARTS + 2:
        kind = story.dice.choice(sorted(EXTERNAL))
        part = design[new_part(story, design, kind, linked=0)]
        part.traits = {
            key: value if story.dice.chance(0.4) else KINDS[kind].traits[key][0] for key, value in part.traits.items()
        }
        part.imported = story.stranger.make(EXTERNAL[kind])


@EDITS.add(1)
def name_port_by_id(story, design):
    if not (name := story.dice.pick(own(design, "server"))):
        return
    part, server_id = design[name], story.memory.id_at(name)
    if part.traits.pop("port_id", None):
        return
    plugged = [each.id for each in story.memory.cloud.values() if each.kind == "port" and each.server == server_id]
    if server_id and len(plugged) == 1 and story.dice.chance(0.75):
        part.traits["port_id"] = plugged[0]
        if "port" in part.links:
            drop(design, part.links["port"])
    else:
        part.traits["port_id"] = story.stranger.make("port")


@EDITS.add(1.5)
def set_removals(story, design):
    if name := story.dice.pick(each for each in own(design, "group") if not design[each].traits["scaling"]):
        traits = design[name].traits
        member = story.memory.member_of(name, story.dice)
        traits["removed"] = [] if traits.get("removed") or not member else [member]


@EDITS.add(0.7)
def change_group_type(story, design):
    if name := story.dice.pick(own(design, "group")):
        design[name].traits["scaling"] ^= True


def edit(story, design: Design) -> None:
    """Makes one edit that shows in the template."""
    before = template_of(design)
    for _ in range(20):
        EDITS.draw(story.dice)(story, design)
        if template_of(design) != before:
            return


def first_design(story) -> Design:
    design: Design = {}
    for kind in ("server", "volume", "group"):
        if story.dice.chance(0.65):
            new_part(story, design, kind)
    if story.dice.chance(0.3):
        new_part(story, design, "deployment")
    while len(design) < 3:
        add(story, design)
    for _ in range(story.dice.randrange(3)):
        set_policy(story, design)
    return design


def keep_up(story, design: Design) -> None:
    """Follows what became of the objects that the design names, as an author would, so that few runs are refused."""
    memory = story.memory
    there = {each.id for each in look(story.project).values()}
    for name, part in list(design.items()):
        if part.external_id or part.imported not in there or memory.id_at(name) not in (None, part.imported):
            part.imported = None
        if part.external_id and part.external_id not in there:
            drop(design, name)
        if part.traits.get("port_id") not in there:
            part.traits.pop("port_id", None)
        if part.traits.get("image") == OWN_IMAGE and not story.stranger.image and story.dice.chance(0.6):
            part.traits["image"] = "cirros"
        if "size" in part.traits:
            held = memory.cloud.get(("volume", memory.id_at(name)))
            source = design.get(part.links.get("source"))
            sizes = [held.shape["size"] if held else 1, source.traits["size"] if source and not held else 1]
            part.traits["size"] = max(part.traits["size"], *sizes)
