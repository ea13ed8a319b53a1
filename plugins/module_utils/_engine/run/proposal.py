"""A plan that has passed every check, with all that is shown of it. Check mode ends here."""

from __future__ import annotations

from ..plan import guards
from ..plan.errand_steps import add_errand_steps
from ..plan.given_away import check_given
from ..plan.goal import Goal, Operation
from ..plan.observing import recover
from ..plan.permits import permits_of
from ..plan.planner import Planner, expansion_of
from ..plan.protection import check_protection
from ..plan.resuming import attach_schedule
from ..plan.steps import Action
from ..plan.unfinished import done_so_far
from ..plan.while_suspended import check_suspension
from ..preview.batches import describe_schedule
from ..preview.changes import Change
from ..preview.describing import describe
from ..preview.digest import plan_digest
from ..preview.render_text import deed
from ..state.records import Record
from ..template.resource_registry import HOOKS_NEED_PAUSE
from . import messages, provisional
from .chores import refuse_unless_done
from .history import origin_of
from .importing import bring_in
from .pausing import pass_pause
from .revisions import target_of
from .session import Session
from .setting_aside import pinned_by


class Proposal:
    def __init__(self, session: Session, goal: Goal) -> None:
        self.session, self.goal, stack = session, goal, session.stack
        self.context = context = session.context()
        leaving = {record.key for record in goal.discards}
        context.pinned = pinned_by(
            each for each in stack.snapshots if leaving.isdisjoint(one.key for one in each.copies)
        )
        self.unanswered = self._recover()
        """An earlier run's creates that left no trace in the cloud."""
        for name, machine in context.types.machines.items():
            machine.check_none_hidden(context, [record for record in self.unanswered if record.type == name])
        expansion = expansion_of(goal.bundle, stack, context) if goal.bundle else None
        self.goal = goal = bring_in(session, goal, context, expansion)
        self.plan = plan = Planner(goal, stack, session.base, context, expansion, unanswered=self.unanswered).plan()
        for sentence in expansion.warnings if expansion else ():
            if not ("hooks" in goal.pause and sentence.endswith(HOOKS_NEED_PAUSE)):
                session.console.warn(sentence)
        add_errand_steps(plan, stack)
        guards.check_addresses(plan)
        guards.check_aim(plan)
        guards.check_still_whole(plan)
        guards.check_services(plan, context)
        guards.check_parameters(plan, context)
        for check in session.checks.of_support:
            check(plan, context)
        self.done_earlier = done_so_far(plan) if stack.pending and not goal.undoing else {}
        self.resumption = attach_schedule(plan, stack, self.done_earlier)
        self.permits = permits_of(plan)
        for judge in session.checks.of_permits:
            judge(plan, self.permits)
        check_protection(plan, self.permits, context)
        guards.check_nothing_staying_goes(plan, self.permits)
        check_given(plan, stack, self.permits)
        self.preview = describe(plan, self.permits, stack.name)
        self._note_earlier_run()
        # A run that goes on has had its room checked, and holds old servers that its next stage deletes first.
        for check in () if goal.undoing or self.resumption else session.checks.of_room:
            check(plan, context)
        self.preview.notes += provisional.notes_of(goal, context)
        self.preview.quotas = plan.quotas
        self.preview.digest = self.digest_of(self.preview.changes)
        self.actions = self._actions()
        """By address, what has happened to each resource by the commit, in this call or in an earlier one."""
        self.target = target_of(plan, self._deeds(), stack.revision + 1)
        self.target.origin = origin_of(session, goal.resumes)
        self.has_work = bool(plan.acting() or plan.moves or plan.arriving())
        """Whether anything happens before the commit."""
        self.is_new_revision = self._is_new_revision()
        self.changes_something = self._changes_something()
        if note := check_suspension(plan, stack, self.changes_something):
            self.preview.notes.append(note)
        if not goal.undoing:
            pass_pause(plan.schedule if self.resumption else None, session.request.resume, self.changes_something)
            if self.resumption and not session.request.check_mode:
                refuse_unless_done(context, stack, plan.schedule)
        describe_schedule(plan, self.preview)

    def digest_of(self, changes: list[Change]) -> str:
        stack = self.session.stack
        marks = provisional.marks_of(self.goal, self.context)
        return plan_digest(self.plan, changes, stack.salt or stack.id, stack.revision) + marks

    def _actions(self) -> dict[str, Action]:
        actions = dict(self.done_earlier)
        for change in self.preview.changes:
            # At an address that stays, a delete is that of the old object.
            if change.address not in self.plan.steps or change.action in ("replace", "rebuild"):
                actions[change.address] = change.action
            elif change.action != "delete":
                actions.setdefault(change.address, change.action)
        return actions

    def _deeds(self) -> list[str]:
        untouched = {change.address: deed(change) for change in self.preview.changes if change.state_only}
        return [untouched.get(address, action) for address, action in self.actions.items()]

    def _note_earlier_run(self) -> None:
        pending, preview = self.session.stack.pending, self.preview
        preview.awaits_commit = bool(pending and pending.unfinalized and not self.goal.undoing and self.goal.bundle)
        if preview.awaits_commit:
            preview.notes.append(messages.awaits_commit(self.done_earlier))
        if self.goal.finishes:
            preview.notes.append(messages.FINISHES)

    def _recover(self) -> list[Record]:
        stack = self.session.stack
        for record in stack.records.values():
            self.context.index.add(record)
        records = recover(self.context, stack.records.values(), patient=not self.session.request.check_mode)
        stack.records = {record.key: record for record in records if record.id}
        return [record for record in records if not record.id]

    def _is_new_revision(self) -> bool:
        base = self.session.base
        if base is None or self.has_work or self.preview.outputs or self.session.stack.pending:
            return True
        before, after = ({name: group.members for name, group in each.groups.items()} for each in (base, self.target))
        return before != after or any(not each.record.retired for each in self.plan.leaving())

    def _changes_something(self) -> bool:
        session, stack = self.session, self.session.stack
        if self.goal.action == Operation.DELETE:
            return session.exists
        if stack.pending and stack.pending.unfinalized and not self.goal.finalize:
            return bool(self.plan.acting() or self.plan.moves)
        retagged = session.request.tags not in (None, stack.tags) or session.deployments != stack.deployments
        protects_anew = self.plan.protect != stack.protect
        return bool(self.is_new_revision or self.preview.changes or retagged or protects_anew)
