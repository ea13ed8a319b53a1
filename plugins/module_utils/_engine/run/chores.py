"""The configs that wait for the caller to run them over SSH."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..errors import HearthError
from ..model.context import Context
from ..model.resource import Resource, resource_of
from ..state.records import Stack
from ..state.schedule import Chore, Schedule
from .messages import some


def owed_chores(stack: Stack) -> list[Chore]:
    """Without those whose servers have gone since."""
    ids = {each.id for each in stack.records.values() if not each.retired and each.phase != "gone"}
    return [chore for chore in stack.owed if chore.server in ids]


def chores_of_pause(context: Context, stack: Stack) -> Iterator[tuple[Resource, Chore]]:
    """Those that have no reply yet. The context must know the records."""
    pause = stack.pause
    addresses, keys = (set(pause.deployments), set(pause.leaving)) if pause else (set(), set())
    for record in stack.records.values():
        if record.key in keys or (record.address in addresses and not record.retired):
            resource = resource_of(context, record)
            if record.attempted and record.key not in keys:
                resource = replace(resource, declared=record.attempted[-1])
            if resource.type.over_ssh and (chore := resource.type.over_ssh.chore(resource)):
                yield resource, chore


def refuse_unless_done(context: Context, stack: Stack, schedule: Schedule | None) -> None:
    """`schedule` is the plan's copy, in which the caller's token may have passed the pause."""
    is_passed = schedule and stack.schedule and schedule.passed > stack.schedule.passed
    if is_passed and (waiting := [chore.address for _, chore in chores_of_pause(context, stack)]):
        raise HearthError(
            f"The run stays paused, as the config of {some(waiting)} has not been run. "
            f"With deployments: ssh, use the collection's roles or playbooks, which run it."
        )
