"""A plan that has passed every check, with all that is shown of it. Check mode ends here."""

from __future__ import annotations

from ..errors import HearthError
from ..plan import guards
from ..plan.describing import describe
from ..plan.digest import plan_digest
from ..plan.goal import Goal
from ..plan.observing import recover
from ..plan.planner import Planner, identity_of
from ..plan.quota import check_quota
from ..template.expansion import Expansion
from .revisions import target_of
from .session import Session


def require_approval(session: Session, digest: str) -> None:
    approved = session.request.plan_digest
    if approved is not None and approved.strip() != digest:
        raise HearthError(
            f"This is not the approved plan, and nothing was changed: its plan_digest is {digest}, "
            f"not '{approved}'. The inputs, the stack or the cloud have changed. Review the plan again."
        )


class Proposal:
    def __init__(self, session: Session, goal: Goal) -> None:
        self.session, self.goal, stack = session, goal, session.stack
        self.world = world = session.world()
        self.unanswered = self._recover()
        """The keys of an earlier run's creates that left no trace in the cloud."""
        expansion = Expansion(goal.bundle, identity_of(stack, world)) if goal.bundle else None
        self.plan = plan = Planner(goal, stack, session.base, world, expansion).plan()
        for sentence in expansion.warnings if expansion else ():
            session.console.warn(sentence)
        guards.check_addresses(plan)
        guards.check_still_whole(plan)
        guards.check_macs(plan)
        guards.check_services(plan, world)
        guards.check_parameters(plan, world)
        guards.check_protection(plan, world)
        self.preview = describe(plan, stack.name)
        # An undo is tried whatever the quota says: what it cannot do, it reports.
        self.preview.quotas = check_quota(plan, session.cloud) if not goal.undoing else []
        self.preview.digest = plan_digest(plan, self.preview, stack.salt or stack.id, stack.revision)
        self.target = target_of(plan, self.preview, stack.revision + 1)
        self.has_work = bool(plan.acting() or plan.moves)
        """Whether anything happens before the commit."""
        self.is_new_revision = self._is_new_revision()
        self.changes_something = self._changes_something()

    def _recover(self) -> set[str]:
        stack = self.session.stack
        for record in stack.records.values():
            self.world.know(record)
        records = recover(self.world, stack.records.values(), patient=not self.session.request.check_mode)
        stack.records = {record.key: record for record in records if record.id}
        return {record.key for record in records if not record.id}

    def _is_new_revision(self) -> bool:
        base = self.session.base
        if base is None or self.has_work or self.preview.outputs or self.session.stack.pending:
            return True
        before, after = ({name: group.members for name, group in each.groups.items()} for each in (base, self.target))
        return before != after or any(not each.record.retired for each in self.plan.leaving())

    def _changes_something(self) -> bool:
        session, stack = self.session, self.session.stack
        if self.goal.action == "delete":
            return session.exists
        if stack.pending and stack.pending.unfinalized and not self.goal.finalize:
            return self.has_work
        retagged = session.request.tags not in (None, stack.tags)
        protects_anew = list(self.goal.protect) != stack.protect and not self.goal.undoing
        return bool(self.is_new_revision or self.preview.changes or retagged or protects_anew)
