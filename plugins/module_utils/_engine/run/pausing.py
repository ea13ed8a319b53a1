"""Takes a run through the stages of its schedule, as far as the next pause that stops it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import HearthError
from ..model.markers import short_hash
from ..plan.resuming import stages_of
from ..state.records import Stack
from ..state.schedule import Pause, Schedule
from .building import Builder
from .messages import some
from .progress import Failure
from .recorder import Recorder
from .session import Session

HOW_TO_GO_ON = "Run the same task again to go on, or undo the run with stack_rollback."


def token_of(schedule: Schedule, index: int) -> str:
    return short_hash(schedule.id, index)


def where(pause: Pause, batches: int) -> str:
    if pause.reason == "deployments":
        return f"to run {some(pause.deployments) or 'DELETE actions'} over SSH"
    if pause.hook:
        return f"at the {pause.hook} hook of {some([str(pause.address)])}"
    return f"after batch {pause.batch} of {batches}" if pause.batch else f"before batch 1 of {max(batches, 1)}"


def refuse_if_paused(stack: Stack) -> None:
    if stack.pause and stack.schedule and not stack.schedule.committed:
        raise HearthError(
            f"The stack '{stack.name}' has a run that is paused {where(stack.pause, len(stack.schedule.batches))}, "
            f"and nothing was changed. Go on with it by running its task again, with the same template, parameters, "
            f"serial and pause. Or undo it with stack_rollback."
        )


def pass_pause(schedule: Schedule | None, token: str | None, has_work: bool) -> None:
    """`schedule` is the stored one that the plan follows. An earlier token counts as none: its reply may be lost."""
    tokens = [token_of(schedule, index) for index in range(schedule.reached)] if schedule else []
    if token and token not in tokens and has_work:
        raise HearthError(
            f"resume is '{token}', but no run with these inputs is paused there, and nothing was changed. "
            f"That run may have ended or been rolled back. Leave resume out to see the current pause, or to start anew."
        )
    if schedule and token and tokens[schedule.passed :] == [token]:
        schedule.passed, schedule.repeated = schedule.reached, False


def paused_facts(stack: Stack, servers: list[dict[str, Any]]) -> dict[str, Any] | None:
    pause, schedule = stack.pause, stack.schedule
    if pause is None or schedule is None:
        return None
    by_address = {server["address"]: server for server in servers}
    return {
        "token": token_of(schedule, schedule.passed),
        "reason": pause.reason,
        "group": pause.group,
        "batch": pause.batch,
        "batches": len(schedule.batches),
        "done": [by_address[address] for address in pause.done if address in by_address],
        "next": [by_address[address] for address in pause.next if address in by_address],
        "address": pause.address,
        "hook": pause.hook,
        "repeated": schedule.repeated,
    }


def stops_before_commit(schedule: Schedule | None) -> bool:
    return schedule is not None and any(pause.stops for pause in schedule.pauses[schedule.passed : schedule.last_stage])


def build_stages(builder: Builder, schedule: Schedule, session: Session) -> list[Failure]:
    """Unless it fails, it ends at a pause that stops the run, or with the last stage."""
    plan = builder.plan
    stages = stages_of(plan, schedule)
    swept = {
        server
        for roll in plan.rolls
        if roll.sweeps and not roll.group
        for batch in roll.batches[:-1]
        for server in batch
    }
    while True:
        stage = schedule.passed
        checked = schedule.pauses[stage - 1].done if stage else []
        if failures := builder.sweep([plan.steps[each] for each in checked if each in swept and each in plan.steps]):
            return failures
        if failures := builder.take_leave(schedule.pauses[stage - 1].leaving if stage else [], may_wait=False):
            return failures
        if failures := builder.build(stages, stage):
            return failures
        session.cloud.check_cancelled()
        if stage >= schedule.last_stage:
            return []
        pause = schedule.pauses[stage]
        session.cloud.sleep(pause.wait)
        if failures := builder.hand_over(pause.deployments) or builder.take_leave(pause.leaving, may_wait=True):
            return failures
        if (failures := builder.stand_back(pause.stand_back)) or pause.stops:
            return failures
        schedule.reached = schedule.passed = stage + 1


class Pauser:
    """Stores how far the run has come."""

    def __init__(self, session: Session, recorder: Recorder, set_reason: Callable[[str], None]) -> None:
        self._stack, self._console = session.stack, session.console
        self._recorder, self._set_reason = recorder, set_reason

    def pause(self, schedule: Schedule) -> None:
        schedule.reached = schedule.passed + 1
        place = where(schedule.pauses[schedule.passed], len(schedule.batches))
        if not schedule.committed:
            self._set_reason(f"Paused {place}. {HOW_TO_GO_ON}")
        self._recorder.save_stack()
        self._console.progress(f"{self._stack.name}: paused {place}")

    def repeat(self, schedule: Schedule) -> None:
        if not schedule.repeated:
            schedule.repeated, self._stack.schedule = True, schedule
            self._recorder.save_stack()

    def pause_after_clean_up(self) -> bool:
        if schedule := self._stack.schedule:
            self.pause(schedule)
        return schedule is not None

    def end_stages(self, schedule: Schedule | None) -> None:
        """This goes out with the commit. Only the hooks that follow a delete are left."""
        if schedule:
            schedule.committed, schedule.passed = True, max(schedule.passed, schedule.last_stage)
        self._stack.schedule = schedule if schedule and schedule.pauses[schedule.passed :] else None
