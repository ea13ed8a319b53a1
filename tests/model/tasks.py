"""The tasks that an operator writes. Each returns None where the stack gives it nothing to work on."""

from copy import deepcopy

from tests.model import edits
from tests.model.design import RELEASES, Part, resources_of
from tests.model.dice import Table
from tests.model.mishaps import last_step_fails
from tests.model.operation import Task
from tests.model.view import fire_only

TASKS = Table()
STRATEGY = {
    "replace_strategy": (0.35, ["keep_old", "keep_old", "delete_old"]),
    "max_unavailable": (0.4, [1, 1, 1, 2]),
    "drift": (0.15, ["strict", "ignore"]),
}
"""For each option, how often it is given, and its values."""
UNDO = {"rollback": (0.3, [False])}
SNAPSHOTS = ("monday", "tuesday")
RUN = {
    **STRATEGY,
    **UNDO,
    "finalize": (0.12, [False]),
    "serial": (0.3, [1, 1, "50%", [1, 2]]),
    "deployments": (0.1, ["ssh", "ssh", "agent"]),
    "pause": (0.35, [["batches"]]),
}


def options(story, table: dict) -> dict:
    return {name: story.dice.choice(values) for name, (chance, values) in table.items() if story.dice.chance(chance)}


def protect(story, names: list[str]) -> dict:
    dice = story.dice
    if story.memory.info.get("protect") and dice.chance(0.3):
        return {"protect": []}
    if names and dice.chance(0.17):
        patterns = [
            f"{name}/{dice.choice('*0')}" if name.startswith("group") and dice.chance(0.5) else name for name in names
        ]
        return {"protect": dice.sample(patterns, min(len(names), dice.choice([1, 1, 2])))}
    return {}


def moved(story, design) -> dict:
    held = {each["address"].partition("/")[0] for each in story.memory.info.get("resources", ())}
    pairs = {
        old + new.removeprefix(name): new
        for name, part in design.items()
        for old in part.formerly
        for new in resources_of(name, design)
    }
    pairs = {old: new for old, new in pairs.items() if old in held and new not in held}
    return {"moved": pairs} if pairs else {}


def deploy(story, label: str, **more) -> Task:
    edits.keep_up(story, story.design)
    design = deepcopy(story.design)
    given = {"parameters": {"release": story.release}} | moved(story, design) | protect(story, list(design))
    if imported := {name: part.imported for name, part in design.items() if part.imported}:
        given["import"] = imported
    given |= options(story, {"alarm_receiver": (0.2, ["http://127.0.0.1:5000", "none"])})
    task = Task(label, "stack", given | options(story, RUN) | more, design)
    if label == "edit" and story.dice.chance(0.17):
        design["late"] = Part("late")
        task.mishaps = [last_step_fails()]
    return task


def create(story):
    story.design = story.design if story.design and story.dice.chance(0.7) else edits.first_design(story)
    return deploy(story, "create")


@TASKS.add(30)
def edit(story):
    for _ in range(story.dice.choice([1, 1, 2, 3])):
        edits.edit(story, story.design)
    return deploy(story, "edit")


@TASKS.add(3)
def redeploy(story):
    return deploy(story, "redeploy", **options(story, {"reset_sizes": (0.15, [True])}))


@TASKS.add(3)
def replace(story):
    if not (address := story.dice.pick(story.memory.current().values())):
        return None
    task = deploy(story, "replace", replace=[address])
    task.idempotent = False
    return task


@TASKS.add(4)
def parameters(story):
    story.release = story.dice.choice(RELEASES)
    given = {"parameters": {"release": story.release}} | protect(story, story.memory.parts())
    return Task("parameters", "stack", given | options(story, RUN))


def _group(story) -> str | None:
    return story.dice.pick(sorted(story.memory.info.get("groups", ())))


@TASKS.add(7)
def scale_to_count(story):
    if not (group := _group(story)):
        return None
    count = story.dice.pick(each for each in range(4) if each != len(story.memory.info["groups"][group]))
    return Task("count", "stack_scale", {"group": group, "count": count} | options(story, RUN), aim=group)


@TASKS.add(3)
def scale_by_removal(story):
    if not (group := _group(story)) or not (member := story.memory.member_of(group, story.dice)):
        return None
    given = {"group": group, "remove": [member]} | options(story, RUN | {"count": (0.3, [1, 2])})
    return Task("remove", "stack_scale", given, aim=group)


@TASKS.add(8)
def scale_by_policy(story):
    found = [each["address"] for each in story.memory.info["resources"] if each["type"].endswith("ScalingPolicy")]
    if not (policy := story.dice.pick(found)):
        return None
    aim = policy.partition("_")[0]
    return Task("policy", "stack_scale", {"policy": policy} | options(story, RUN), aim=aim, idempotent=False)


@TASKS.add(8)
def scale_by_alarm(story):
    """Not after a run that left work, which this task might have to finish in another group."""
    info = story.memory.info
    if not info["status"].endswith("COMPLETE") or any(each["retired"] for each in info["resources"]):
        return None
    if not (found := story.dice.pick(story.memory.current("alarm").items())):
        return None
    (_, alarm), address = found
    fire_only(story.project, alarm)
    group, word, _ = address.split("_")
    return Task(f"alarm: {word}", "stack_scale", {"alarms": True} | options(story, RUN), aim=group)


@TASKS.add(8)
def replace_server(story):
    if not (found := story.dice.pick(story.memory.current("server").items())):
        return None
    (_, server_id), address = found
    by_id = story.dice.chance(0.4)
    given = {"server": server_id if by_id else address} | options(story, RUN)
    return Task("server", "server_replace", given, aim=address, idempotent=by_id)


@TASKS.add(1)
def undo(story):
    return Task("undo", "stack_rollback", options(story, STRATEGY | {"cancel": (0.2, [True])}))


@TASKS.add(6)
def go_back(story):
    numbers = [each["revision"] for each in story.memory.info["history"]]
    if len(numbers) < 2:
        return None
    revision = "previous" if story.dice.chance(0.6) else story.dice.pick(numbers[:-1])
    given = {"revision": revision} | options(story, STRATEGY)
    return Task("revision", "stack_rollback", given, idempotent=revision != "previous")


@TASKS.add(1.5)
def suspend(story):
    return Task("suspend", "stack", {"state": "suspended"} | options(story, UNDO))


@TASKS.add(1)
def resume(story):
    return Task("resume", "stack", {"state": "resumed"} | options(story, UNDO))


@TASKS.add(4)
def take_snapshot(story):
    return Task("snapshot", "stack_snapshot", {"snapshot": story.dice.choice(SNAPSHOTS)} | options(story, UNDO))


def _snapshot(story) -> str | None:
    return story.dice.pick(each["name"] for each in story.memory.info["snapshots"])


@TASKS.add(14)
def restore(story):
    if not (name := _snapshot(story)):
        return None
    given = {"snapshot": name, "state": "restored"} | options(story, STRATEGY | UNDO)
    return Task("restore", "stack_snapshot", given, idempotent=False)


@TASKS.add(4)
def delete_snapshot(story):
    name = _snapshot(story)
    return name and Task("no snapshot", "stack_snapshot", {"snapshot": name, "state": "absent"})


@TASKS.add(0.5)
def finalize(story):
    return Task("finalized", "stack", {"state": "finalized"})


@TASKS.add(3)
def delete(story):
    return Task("absent", "stack", {"state": "absent"} | options(story, {"protect": (0.3, [[]])}))


def any_task(story) -> Task:
    while not (task := TASKS.draw(story.dice)(story)):
        pass
    return task


def aimed_task(story) -> Task:
    drawn = story.dice.sample([scale_to_count, scale_by_policy, scale_by_alarm, replace_server], 4)
    return next(filter(None, (each(story) for each in drawn)), None) or any_task(story)
