"""Suspends a stack, or resumes it. Each is the other's undo."""

from __future__ import annotations

from dataclasses import replace

from ..plan.goal import Goal, Operation
from ..plan.steps import Step
from ..state.records import Suspension
from .errand import Errand, errand_goal
from .progress import Failure
from .proposal import Proposal
from .session import Session
from .ticker import Work


def goal_to_switch_back(session: Session) -> Goal | None:
    """If a suspend or a resume is unfinished."""
    suspension = session.stack.suspension
    if suspension is None or suspension.phase == "suspended":
        return None
    action = Operation.RESUME if suspension.phase == "suspending" else Operation.SUSPEND
    return replace(errand_goal(session, action, "undo"), takes_back=True)


class Switch(Errand):
    @property
    def _suspends(self) -> bool:
        return self.goal.action == Operation.SUSPEND

    @property
    def _words(self) -> tuple[str, str]:
        return ("suspending", "suspended") if self._suspends else ("resuming", "resumed")

    def is_needed(self) -> bool:
        stack = self.stack
        if not self._suspends:
            return stack.suspension is not None
        return bool(self.plan.acting()) or stack.suspension is None or stack.status != "SUSPEND_COMPLETE"

    def note_intent(self) -> None:
        """An undo keeps the phase, so that one which is interrupted is taken up again and not undone in turn."""
        earlier = self.stack.suspension
        if self.goal.takes_back:
            return
        keys = earlier.keys if earlier else []
        if not self._suspends:
            self.stack.suspension = Suspension("resuming", keys)
            return
        keys = sorted({*keys, *(step.resource.record.key for step in self.plan.acting() if step.type.service)})
        # One that someone has resumed by hand is suspended again. Undoing that must not resume all the others.
        was_suspended = earlier is not None and earlier.phase == "suspended"
        self.stack.suspension = Suspension("suspended" if was_suspended else "suspending", keys)

    def work(self) -> list[Failure]:
        works = (Work(step.address, None, step.type.name, self._words) for step in self.plan.acting())
        self.progress.ticker.expect("rollback" if self.goal.takes_back else "", works)
        return self.each_step(self._switch, backwards=self._suspends)

    def _switch(self, step: Step) -> None:
        with self.progress.of(step.address, step.type.name, str(step.action), *self._words) as secrets:
            secrets.append(step.resource.declared)
            if facet := step.type.suspendable:
                (facet.suspend if self._suspends else facet.resume)(step.resource)

    def note_end(self) -> None:
        earlier, reason = self.stack.suspension, self.stack.status_reason
        self.stack.suspension = Suspension("suspended", earlier.keys) if self._suspends and earlier else None
        # As in Heat, each resource ends with the stack's status, also one that had nothing to do.
        for step in self.plan.steps.values():
            if not (step.action or step.owner or self.goal.takes_back):
                self.recorder.event(step.address, f"{self.verb}_COMPLETE", "nothing to do")
        self._set_status("COMPLETE", reason, "SUSPEND" if self._suspends else None)

    def way_back(self) -> Errand | None:
        goal = goal_to_switch_back(self.session)
        return Switch(Proposal(self.session, goal), None) if goal else None
