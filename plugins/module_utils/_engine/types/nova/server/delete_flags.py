"""What follows for a plan where Nova cannot change `delete_on_termination`."""

from __future__ import annotations

from ....errors import HearthError
from ....model.resource import Resource
from ....plan.permits import Permit
from ....plan.steps import Plan, Step
from ..old_nova import FIXED_FLAGS, flags_are_fixed
from . import server_devices
from .boot import boots_unflagged
from .calls_to_nova import volumes_of

_SHOWN = 5


def check_delete_flags(plan: Plan, permits: list[Permit]) -> None:
    """Refuses a delete that would cost a volume, and notes what the run does instead of changing a flag."""
    going = [each.resource for each in permits if each.act == "delete" and each.resource.type.machine]
    losses = [_loss(plan, server, volume) for server in going for volume in server_devices.volumes_at_risk(server)]
    losses += [_early_loss(each) for each in permits if _is_taken_early(plan, each)]
    if losses:
        more = f" So it is with {len(losses) - _SHOWN} more." if len(losses) > _SHOWN else ""
        raise HearthError(f"{FIXED_FLAGS}, so this run was not begun. {' '.join(losses[:_SHOWN])}{more}")
    for step in plan.acting():
        if step.type.machine and not step.resource.record.external and flags_are_fixed(step.resource.context):
            _note(plan, step)


def _loss(plan: Plan, server: Resource, volume: str) -> str:
    record = server.context.index.find("volume", volume)
    name = record.address if record else volume
    if record is None or record.external:
        why, advice = "is not the stack's", "Copy the volume and delete the server by hand"
    elif any(step.resource.record.key == record.key for step in plan.steps.values()):
        why, advice = "stays in the template", f"To do without its data, name {name} in the option replace too"
    else:
        why = f"has deletion_policy {record.deletion_policy}"
        advice = "Copy the volume by hand and deploy it with deletion_policy Delete first"
    return f"Deleting {server.record.address} would delete volume {name}, which {why}. {advice}, or keep the server."


def _is_taken_early(plan: Plan, permit: Permit) -> bool:
    """A volume of the stack's own must be there for a rollback, though its server is made again."""
    server, record = permit.along_with, permit.resource.record
    takes = server is not None and server.type.machine is not None and permit.early and not plan.goal.undoing
    return takes and bool(record.key) and record.committed and record.key not in plan.early


def _early_loss(permit: Permit) -> str:
    return (
        f"Deleting {permit.entry} before the commit would delete volume {permit.resource.record.address}, which a "
        f"rollback needs. With replace_strategy keep_old, both go after the commit."
    )


def _note(plan: Plan, step: Step) -> None:
    if step.is_new and any(isinstance(id, str) for id in boots_unflagged(step.resource)):
        plan.notes.append(
            f"{step.address} gets its older volumes without their flag, so a failed boot keeps them: {FIXED_FLAGS}."
        )
    for old in step.displaced:
        if old.type.machine and old.live and old.record.committed and old.record.key not in plan.early:
            flags = volumes_of(old.body)
            if any(flags[id] for id in server_devices.movable_volumes(old)):
                step.one_way = True
                plan.notes.append(f"A rollback gives {step.address} its volumes without their flag: {FIXED_FLAGS}.")
