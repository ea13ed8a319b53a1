"""A run that makes no revision. It shares the plan, the approval, the gate and the report with every other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import HearthError
from ..plan.goal import NOWHERE, Goal, Operation
from ..plan.ordering import Graph, build_graph
from ..plan.steps import Step
from ..state.records import Approval
from ..template.bundle import Bundle
from . import messages
from .approval import approve
from .engine import Run
from .leftovers import leftovers
from .outcome import as_told
from .pausing import refuse_if_paused
from .progress import Failure
from .proposal import Proposal
from .request import Outcome
from .scheduler import run_in_order
from .session import Session


def errand_goal(session: Session, action: Operation, task: str) -> Goal:
    """The last good revision, with nothing to repair."""
    session.require_stack()
    stack, base = session.stack, session.base
    if stack.status.startswith("DELETE"):
        raise HearthError(f"The stack '{stack.name}' is half deleted. Finish with state: absent, or deploy it anew.")
    refuse_if_paused(stack)
    if stack.pending:
        raise HearthError(
            f"The stack '{stack.name}' has a run that is not finished, and nothing was changed. "
            f"First finish that run, or undo it with stack_rollback."
        )
    if base is None:
        raise HearthError(f"The stack '{stack.name}' has no revision: its create was rolled back. Deploy it first.")
    return Goal(
        action,
        Bundle.from_data(base.bundle),
        inputs=task,
        task=task,
        groups=base.groups,
        aim=NOWHERE,
        spared=frozenset(record.key for record in leftovers(session)),
        drift="ignore",
        protect=tuple(stack.protect),
        is_errand=True,
    )


class Errand(Run, ABC):
    def __init__(self, proposal: Proposal, approval: Approval | None) -> None:
        super().__init__(proposal, approval, seeks_twins=False)
        self.verb = "ROLLBACK" if self.goal.takes_back else self.goal.action.name

    @classmethod
    def pursue(cls, session: Session, goal: Goal) -> Outcome:
        proposal = Proposal(session, goal)
        return cls(proposal, approve(proposal)).carry_out()

    @abstractmethod
    def is_needed(self) -> bool: ...

    @abstractmethod
    def note_intent(self) -> None:
        """In the stack, which is saved before the first write."""

    @abstractmethod
    def work(self) -> list[Failure]: ...

    @abstractmethod
    def note_end(self) -> None: ...

    @abstractmethod
    def way_back(self) -> Errand | None:
        """What undoes it after a failure, if anything does."""

    def carry_out(self) -> Outcome:
        changed, failure = self.is_needed(), None
        if changed and not self.session.request.check_mode:
            try:
                failure = self.execute()
            except Exception as error:
                failure = f"{as_told(error)} Run the task again to continue."
        outcome = self._outcome(changed, failure, self.session.base)
        if changed and not (failure or self.session.request.check_mode):
            outcome.as_done = lambda: replace(self.proposal.preview, done="Done")
        return outcome

    def execute(self) -> str | None:
        cause = self.stack.status_reason if self.goal.takes_back and "FAILED" in self.stack.status else ""
        self._begin()
        self.stack.status_reason = cause
        self.note_intent()
        self.recorder.save_stack()
        try:
            if not (failures := self.work()):
                self.session.cloud.check_cancelled()
        except Exception as error:
            failures = [self.progress.failure_of(as_told(error))]
        if failures:
            return self._give_up(messages.what_failed(failures), failures, is_undo=self.goal.takes_back)
        self.stack.approval = None
        self.note_end()
        self.recorder.save_stack()
        return None

    def each_step(self, act: Callable[[Step], None], backwards: bool = False) -> list[Failure]:
        """In the order of the dependencies. In an undo, one step that fails keeps no other from being tried."""

        def task_of(node: Any) -> Callable[[], None] | None:
            return partial(act, node) if isinstance(node, Step) and node.action else None

        graph: Graph = build_graph(self.plan)
        graph = graph.reverse(copy=False) if backwards else graph
        failing = None if self.goal.takes_back else self.context.waiter.failing
        failures = run_in_order(graph, task_of, self.context.cloud.cancelled, failing, lambda node: True)
        return [self.progress.failure_of(error) for _, error in failures]

    def _undo(self, cause: str) -> str:
        self.session.start_clock()
        try:
            if (undo := self.way_back()) is None:
                return "Remove the cause and run the task again."
            self.session.console.progress(f"{self.stack.name}: rolling back")
            self.context, self.recorder = undo.context, undo.recorder
            failure, changes = undo.execute(), undo.proposal.preview.changes
        except Exception as error:
            failure = f"{as_told(error)} Run stack_rollback to finish it."
        if failure:
            return f"The rollback failed too: {failure}"
        return f"Rolled back: {messages.some([change.address for change in changes])}. Remove the cause and run again."
