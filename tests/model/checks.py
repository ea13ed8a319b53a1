"""The promises. Each check gets an operation and the memory from before it, and yields what is wrong."""

import re
from collections.abc import Callable, Iterator

from tests.model.design import named_ids, part_at, used_by
from tests.model.memory import Memory, is_within, listing, renamed
from tests.model.operation import Operation
from tests.model.view import Thing

CHECKS: list[Callable[[Operation, Memory], Iterator[str]]] = []
CRASH = re.compile("fault of its own|unexpected", re.IGNORECASE)


def check(function):
    CHECKS.append(function)
    return function


def shown_for(thing: Thing, op: Operation, memory: Memory) -> list[dict]:
    addresses = memory.addresses[thing.key]
    addresses = addresses | {renamed(each, op.task.options.get("moved", {})) for each in addresses}
    return [each for each in op.shown if each["address"] in addresses or each["moved_from"] in addresses]


def is_scrap(thing: Thing, op: Operation, memory: Memory) -> bool:
    """An unfinished run made it, and either never saw it work, or this run's rollback may take it."""
    entry = memory.listed.get(thing.key) or memory.listed.get(("server", thing.server))
    never_worked = entry is None or entry["status"] == "creating"
    return not memory.is_old(thing.key) and (never_worked or op.may_have_rolled_back)


@check
def no_fault_of_its_own(op, memory):
    """A crash says so, and so does the gate when it has to refuse."""
    for result in (op.preview, op.result) if op.ending != "killed" else (op.preview,):
        for text in (result.message, *result.returned.get("warnings", ())):
            if CRASH.search(text):
                yield f"{text}\n{result.returned.get('exception', '')}"


@check
def protected_objects_stay(op, memory):
    protected = memory.protected_under(op.task)
    yield from (f"{memory.name(each)} was destroyed" for each in op.destroyed if each.key in protected)


@check
def objects_of_others_stay(op, memory):
    """Foreign and external ones, and those that were retained or let go."""
    yield from (f"{memory.name(each)} was destroyed" for each in op.destroyed if not memory.is_own(each.key))


@check
def an_import_that_is_not_committed_destroys_nothing(op, memory):
    for thing in op.destroyed if "replace" not in op.task.options else ():
        if thing.id in memory.borrowed:
            yield f"{memory.name(thing)} was destroyed"


@check
def objects_named_by_id_stay(op, memory):
    named = named_ids(op.task.design or {})
    for thing in op.doomed:
        if thing.id in named and not is_scrap(thing, op, memory):
            yield f"{memory.name(thing)} was to be deleted, though the template names it"


@check
def external_servers_keep_their_ports(op, memory):
    external = {part.external_id for part in (op.task.design or {}).values()} - {None}
    for thing in op.doomed:
        if thing.server in external and thing.key not in memory.listed and not is_scrap(thing, op, memory):
            yield f"{memory.name(thing)} was to be deleted"


@check
def retained_objects_stay(op, memory):
    for thing in op.gone:
        policies = memory.policies_under(op.task, thing.key)
        if thing.key in memory.listed and memory.is_old(thing.key) and policies and "Delete" not in policies:
            if "Snapshot" in policies and thing.id in op.imaged:
                continue
            yield f"{memory.name(thing)} went, with no snapshot, under the policy {' or '.join(sorted(policies))}"


@check
def data_goes_only_as_previewed(op, memory):
    for thing in op.destroyed:
        excused = is_scrap(thing, op, memory) or (thing.id in op.imaged and thing in op.gone)
        if op.task.label == "undo" and not memory.is_old(thing.key):
            excused |= any("the old one comes back" in each["reason"] for each in shown_for(thing, op, memory))
        if thing.has_data and not excused and not any(each["data_loss"] for each in shown_for(thing, op, memory)):
            yield f"{memory.name(thing)} was destroyed, and the preview shows no data_loss for it"


@check
def the_rest_goes_only_as_previewed(op, memory):
    """Ports and floating IPs above all."""
    for thing in op.gone:
        shown = [each for each in shown_for(thing, op, memory) if each["action"] != "move"]
        if not shown and not is_scrap(thing, op, memory):
            yield f"{memory.name(thing)} was deleted, and the preview shows no change for it"


@check
def aimed_runs_keep_to_their_aim(op, memory):
    if not (aim := op.task.aim):
        return
    top, designs = part_at(aim), memory.in_play
    followers = {name for design in designs for name in design if name != top and top in used_by(name, design)}
    needed = set().union(*(used_by(name, design) for design in designs for name in (top, *followers))) - {top}
    # A server in a nested template has its attachment beside it.
    near = aim.removesuffix("/box")

    def is_outside(address, made=False):
        allowed = followers | needed if made else followers
        return not is_within(address, near) and part_at(address) not in allowed and not address.startswith(f"{top}_")

    for change in op.shown if op.ending != "refused" else ():
        if is_outside(change["address"], change["action"] == "create"):
            yield f"aimed at {aim}, the plan would {change['action']} {change['address']}"
    changed = [each for key, each in op.before.items() if key in op.after and op.after[key].shape != each.shape]
    for thing in dict.fromkeys(op.destroyed + changed):
        addresses = memory.addresses[thing.key]
        if addresses and all(map(is_outside, addresses)):
            yield f"aimed at {aim}, the run changed or deleted {memory.name(thing)}"


@check
def aimed_runs_are_not_refused_for_the_rest(op, memory):
    """As for a volume that a rollback could not shrink."""
    blamed = re.match(r"[\w.]+, line \d+: ([\w/]+): ", op.result.message) if op.ending == "refused" else None
    if blamed and op.task.aim and not memory.meddled and op.info_before["status"].endswith("COMPLETE"):
        top, other = part_at(op.task.aim), part_at(blamed[1])
        if not any(top in used_by(other, design) for design in memory.in_play if other in design) and other != top:
            yield op.result.message


@check
def repair_costs_no_data(op, memory):
    options = op.task.options
    unchanged = memory.in_force and memory.inputs_of(op.task) == memory.in_force
    if unchanged and options.get("drift") != "strict" and not options.keys() & {"replace", "reset_sizes"}:
        for thing in op.destroyed:
            if thing.has_data and thing.key in memory.current():
                yield f"the same template as before destroyed {memory.name(thing)}"


@check
def keep_old_keeps_servers_until_the_commit(op, memory):
    if op.task.options.get("replace_strategy") != "keep_old":
        return
    writes = op.wire.writes
    last_boot = max((place for place, call in enumerate(writes) if re.search("POST .*/servers$", call)), default=0)
    for thing in op.gone:
        if thing.key in memory.current("server") and memory.is_old(thing.key):
            early = any(call.endswith(f"/servers/{thing.id}") and " DELETE " in call for call in writes[:last_boot])
            if early or (not op.committed and op.task.label != "undo"):
                yield f"{memory.name(thing)} was deleted before the commit"


@check
def servers_go_down_only_after_their_drain(op, memory):
    if not op.task.options.get("pause") or op.may_have_rolled_back:
        return
    for place, call in enumerate(op.wire.writes):
        found = re.search(r"(?:DELETE .*/servers/([\w-]+)|POST .*/servers/([\w-]+)/action)$", call)
        key = ("server", found[1] or found[2]) if found else None
        serves = key in memory.current("server") and memory.is_old(key) and op.before[key].running
        if serves and key[1] not in op.roll.drained(place):
            yield f"{memory.name(op.before[key])} was not handed out before {call}"


@check
def new_servers_are_checked_before_the_commit(op, memory):
    if op.task.options.get("pause") and op.is_done:
        new = (each for each in op.made if each.kind == "server" and each.key in listing(op.info_after))
        yield from (f"no pause handed out {each}" for each in new if each.id not in op.roll.checked())


@check
def a_relaunched_job_gets_the_same_pause(op, memory):
    paused = op.info_before.get("paused")
    if paused and op.repeats and op.repeats.ending == "ok" and op.repeats.roll.stops and not op.wire.struck:
        first = next(iter(op.roll.stops), None)
        if first is None or first.writes or first.paused["token"] != paused["token"]:
            yield f"the stack was at {paused}, and the job got {first or op.result.message}"


@check
def a_rerun_changes_nothing(op, memory):
    reruns = op.repeats and op.repeats.ending == "ok" and op.task.idempotent and not op.info_before.get("paused")
    if reruns and (op.wire.writes or op.result.returned.get("changed")):
        yield f"the second run is changed, and wrote: {op.wire.writes}"


@check
def an_alarm_moves_its_group_by_one_step(op, memory):
    step = {"alarm: more": 1, "alarm: fewer": -1}.get(op.task.label)
    if step and op.is_done and not op.repeats and op.info_before["status"] != "SUSPEND_COMPLETE":
        before, after = (len(info["groups"][op.task.aim]) for info in (op.info_before, op.info_after))
        if after != min(max(before + step, 0), 4):
            yield f"{op.task.aim} went from {before} members to {after}"


@check
def a_rerun_runs_no_config(op, memory):
    reruns = op.repeats and op.repeats.ending == "ok" and op.task.idempotent and not op.info_before.get("paused")
    if reruns and op.configs_run:
        yield f"the second run ran {op.configs_run}"


@check
def no_document_outlives_the_stack(op, memory):
    if (
        op.task.label == "absent"
        and op.is_done
        and not any("may have left" in each for each in op.result.returned["warnings"])
    ):
        yield from op.documents


@check
def a_repeat_only_finishes_a_stuck_clean_up(op, memory):
    if op.repeats and op.repeats.is_stuck:
        yield from (f"the repeat made {each}" for each in op.made)
        yield from (
            f"the repeat destroyed {memory.name(each)}" for each in op.destroyed if each.key in memory.current()
        )
        if op.info_after["groups"] != op.info_before["groups"]:
            yield f"the repeat changed the members to {op.info_after['groups']}"


@check
def parameters_go_on_with_a_failed_update(op, memory):
    goes_on = op.task.label == "parameters" and op.ending == "ok" and memory.left_failed
    if goes_on and op.info_after["description"] != memory.left_failed:
        yield f"the stack is at {op.info_after['description']}, and the failed update was to {memory.left_failed}"


@check
def no_running_server_is_left_off(op, memory):
    """After a run that is done, and after a rollback that no mishap struck."""
    undisturbed = len(op.wire.struck) <= 1 and op.ending == "failed" and op.task.label != "undo"
    if op.is_done or (op.may_have_rolled_back and undisturbed):
        for key, entry in listing(op.info_after).items():
            ran = key in op.before and op.before[key].running and memory.is_old(key)
            if ran and key in op.after and op.after[key].off and not entry["retired"]:
                yield f"{memory.name(op.before[key])} is off"


@check
def no_drift_without_a_stranger(op, memory):
    for drift in op.preview.returned.get("drift", ()) if not memory.meddled else ():
        if drift["kind"] != "failed":
            yield f"nobody edited from outside, but {drift['address']}: {drift['detail']}"


@check
def default_names_are_free(op, memory):
    if found := re.search(r"named 'app-[^']*' exists", op.result.message):
        yield f"an earlier object is in the way: {found[0]}"


@check
def a_refusal_writes_nothing(op, memory):
    if op.preview_wire.writes or op.preview_wire.wrote_state:
        yield f"check mode wrote: {op.preview_wire.writes or 'to the state'}"
    if op.wire.writes and "changes" not in op.preview.returned:
        yield f"the preview was refused, but the run wrote: {op.wire.writes}"
    if op.wire.writes and op.ending == "refused":
        yield f"the run ended as a refusal does, but it wrote: {op.wire.writes}"


@check
def a_run_that_wrote_is_changed(op, memory):
    if op.wire.writes and op.ending != "killed" and not op.result.returned.get("changed"):
        yield f"it is not changed, but it wrote: {op.wire.writes}"


def _copies_in(info: dict, name: str | None = None) -> dict[str, dict]:
    snapshots = (each for each in info.get("snapshots", ()) if name in (None, each["name"]))
    return {copy["id"]: copy for each in snapshots for copy in each["copies"]}


@check
def a_snapshot_stays_whole_until_it_is_deleted(op, memory):
    for snapshot in op.info_before.get("snapshots", ()):
        is_asked = op.task.label == "absent" or op.task.options == {"snapshot": snapshot["name"], "state": "absent"}
        if not is_asked and snapshot["status"] == "COMPLETE":
            if snapshot not in op.info_after.get("snapshots", ()):
                yield f"the snapshot {snapshot['name']} is not listed as it was"
            yield from (f"{each} is gone" for each in snapshot["copies"] if each["id"] not in op.copies)


@check
def no_copy_is_left_without_a_snapshot(op, memory):
    sweeps = op.task.label in ("absent", "no snapshot") or op.task.design is not None or op.made_snapshot
    if sweeps and op.is_done and (stray := op.copies - _copies_in(op.info_after).keys()):
        yield f"no snapshot has {sorted(stray)}"
    if op.task.label == "no snapshot" and op.is_done and not op.info_after["snapshots"] and op.info_after["set_aside"]:
        yield f"no snapshot needs {op.info_after['set_aside']}"


@check
def a_restore_puts_each_copy_in_service(op, memory):
    if op.task.label == "restore" and op.is_done and op.committed:
        current = {key: each for key, each in listing(op.info_after).items() if not each["retired"]}
        for id, copy in _copies_in(op.info_before, op.task.options["snapshot"]).items():
            made = (each for each in op.after.values() if each.source == id)
            places = (current.get(each.key) or current.get(("server", each.server)) or {} for each in made)
            if copy["address"] not in (each.get("address") for each in places):
                yield f"{copy['address']} does not have the data of {id}"


@check
def suspend_and_resume_reach_every_server(op, memory):
    if op.task.label in ("suspend", "resume") and op.ending == "ok":
        for thing in (op.after[key] for key in memory.current("server") if key in op.after):
            if thing.running if op.task.label == "suspend" else thing.suspended:
                yield f"after the {op.task.label}, {memory.name(thing)} is {thing.row['vm_state']}"


@check
def a_delete_leaves_only_what_may_stay(op, memory):
    if op.task.label != "absent" or op.ending != "ok":
        return
    if op.info_after:
        yield "the stack is still listed"
    for thing in op.after.values():
        if thing.marked or not memory.may_outlive(thing.key):
            yield f"{memory.name(thing)} is left{', with its marker' if thing.marked else ''}"
