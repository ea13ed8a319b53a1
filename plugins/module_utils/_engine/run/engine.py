"""The one path: build, commit, clean up; and the same again, towards the last good revision, when that fails."""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import partial

from ..cloud.call_errors import CloudError
from ..errors import HearthError
from ..plan.addresses import is_within
from ..plan.goal import Goal, Operation
from ..plan.observing import exists
from ..state.records import Approval, Pending, Record, Revision
from ..values import secret_texts
from . import messages
from .aftermath import Aftermath
from .approval import approve
from .building import Builder
from .cleanup import clean_up
from .gatekeeper import Gatekeeper
from .handover import offer, take_over
from .history import signature
from .importing import note_imports
from .leftovers import leftovers
from .outcome import as_told, outcome_of, preview_as_done
from .pausing import Pauser, build_stages, stops_before_commit
from .progress import Failure, Progress
from .proposal import Proposal
from .recorder import Recorder, now
from .request import Outcome
from .revisions import commit, commit_records, start_cooldowns
from .session import Session
from .twins import Unanswered, find_twins
from .undoing import disturbed_by, undo_goal
from .writing import Writer


def _put_off_twins(session: Session, goal: Goal, error: CloudError) -> None:
    """The stack may not even use that service any more. Only a delete has no next run."""
    if goal.action == Operation.DELETE:
        raise error
    session.console.warn(f"A create got no answer earlier. The next run will look for what it made: {error}")


def pursue(session: Session, goal: Goal) -> Outcome:
    stack = session.stack
    try:
        twins, searched = [each.record for each in find_twins(session.context(), stack, stack.records.values())], True
    except CloudError as error:
        _put_off_twins(session, goal, error)
        twins, searched = [], False
    stack.records.update({twin.key: twin for twin in twins})
    elsewhere = {twin.key for twin in twins if goal.aim and not is_within(twin.address, goal.aim)}
    proposal = Proposal(session, replace(goal, spared=goal.spared | elsewhere))
    if doubled := sorted({twin.owner or twin.address for twin in twins if twin.key not in elsewhere}):
        proposal.preview.notes.append(
            f"A create that got no answer was carried out late, and left a spare object at {messages.some(doubled)}."
        )
    return Run(proposal, approve(proposal), searched).carry_out()


class Run:
    def __init__(self, proposal: Proposal, approval: Approval | None, seeks_twins: bool) -> None:
        """Without `seeks_twins` the plan could not look for them, so one that is found need not be newer than it."""
        self._approval, self._seeks_twins = approval, seeks_twins
        self.proposal, self.session, self.goal = proposal, proposal.session, proposal.goal
        self.plan, self.target, self.context = proposal.plan, proposal.target, proposal.context
        self.stack = self.session.stack
        self.verb = "UPDATE" if self.session.base else "CREATE"
        # Until its last pause, a delete is an update that can be undone.
        self._deletes = self.goal.action == Operation.DELETE and not stops_before_commit(self.plan.schedule)
        # So is a return to an earlier revision.
        goes_back = self.goal.action in (Operation.ROLLBACK, Operation.RESTORE)
        if self._deletes or (goes_back and not stops_before_commit(self.plan.schedule)):
            self.verb = self.goal.action.name
        # If either of these fails, the state must be as before: whole, or still lost. The same task then starts again.
        ledger = None if self.goal.abandons or self.goal.state_is_lost else self.session.ledger
        self.recorder = Recorder(ledger, self.stack, self.context)
        self.progress = Progress(self.session.console, self.recorder, secret_texts(self.target.parameters), self.plan)
        self.gatekeeper = Gatekeeper(self.session.cloud.gate, proposal.permits)
        self.unanswered = Unanswered(self.recorder, self.session.types, proposal.unanswered)
        self.writer = Writer(self.context, self.recorder, self.gatekeeper, self.goal.undoing, self.unanswered)
        self.not_undone: list[str] = []
        self.disturbed = disturbed_by(self.plan, self.stack) if self.goal.undoing else set()
        self.builder = Builder(self.plan, self.writer, self.progress)
        self.aftermath = Aftermath(self.builder, self.context)
        self._pauser = Pauser(self.session, self.recorder, partial(self._set_status, "IN_PROGRESS"))

    def carry_out(self) -> Outcome:
        changed, pending = self.proposal.changes_something, self.stack.pending
        schedule, checking = self.plan.schedule, self.session.request.check_mode
        if schedule and schedule.reached > schedule.passed and not checking:
            self._pauser.repeat(schedule)
            return self._outcome(False, None)
        if checking or not (changed or pending or schedule):
            self.target.outputs = self.plan.outputs
            self._note_not_undone()
            if not checking:
                self._refresh()
            return self._outcome(changed, messages.left_alone(self.plan), self.target if self.goal.bundle else None)
        try:
            failure = self._delete() if self._deletes else self.execute()
            if not (failure or self._deletes or self.stack.pending):
                self._pauser.pause_after_clean_up()
        except Exception as error:
            failure = f"{as_told(error)} Run the task again to continue."
        failure = failure or messages.left_alone(self.plan)
        if failure and self.goal.undoing:
            failure = self._with_not_undone(failure)
        elif self.goal.undoing and self.not_undone:
            self.session.console.warn(self._with_not_undone("The rollback could not put everything back as it was."))
        done = None if failure else partial(preview_as_done, self.proposal, self.builder)
        return replace(self._outcome(changed, failure), as_done=done)

    def _note_not_undone(self) -> None:
        self.not_undone += messages.not_undone(self.plan) if self.goal.undoing else []

    def _with_not_undone(self, text: str) -> str:
        return " ".join(filter(None, [text, *(sentence for sentence in self.not_undone if sentence not in text)]))

    def execute(self) -> str | None:
        """Returns the message of a failure."""
        stack, is_new = self.stack, self.proposal.is_new_revision
        self._begin()
        if self.goal.undoing and stack.pending:
            stack.pending.unfinalized = False
        elif self.goal.action == Operation.DELETE:
            # Other tasks read the template of an unfinished run, and this one has none.
            latest = stack.pending.target if stack.pending else self.session.base or self.target
            stack.pending = Pending(replace(latest, records=[]), self.goal.inputs)
        elif is_new:
            stack.pending = Pending(self.target, self.goal.inputs, aim=self.goal.aim)
        offer(self.session, self.plan)
        if self.proposal.has_work or self.plan.schedule:
            self.builder.forget_altered()
            self.recorder.save_stack()
        if failures := self._build():
            return self._fail(failures)
        if self.plan.schedule and stops_before_commit(self.plan.schedule):
            self._pauser.pause(self.plan.schedule)
            return None
        self._note_not_undone()
        self.session.warn_of_plain_secrets(self.plan.expansion, self.recorder.records())
        if is_new and not self.goal.finalize:
            stack.pending = Pending(self.target, self.goal.inputs, unfinalized=True, aim=self.goal.aim)
            self._set_status("IN_PROGRESS", "Waiting for state: finalized, or for stack_rollback.")
            self.recorder.save_stack()
            return None
        self._retire_twins()
        self._commit(is_new and not self.goal.undoing)
        if not self._has_retired():
            return None
        self.aftermath.before_clean_up()
        failure = self._clean_up()
        lost = self._look_again()
        self.recorder.save_stack()
        if failure and not self.goal.undoing:
            return f"Revision {stack.revision} is in place, but some old objects could not be deleted. {failure}"
        return failure or lost

    def _look_again(self) -> str | None:
        """Returns the message of a failure."""
        try:
            outputs, lost = self.aftermath.look_again()
        except HearthError as error:
            self.session.console.warn(f"The outputs are from before the clean-up, and may be stale: {error}")
            return None
        if (base := self.session.base) is not None and outputs is not None and outputs != base.outputs:
            base.outputs = outputs
            self.session.ledger.save_revision(base)
        if not lost:
            return None
        what = f"After the clean-up, the cloud lacks the object or the link of {messages.some(lost)}."
        self._set_status("FAILED", what)
        return f"{what} Deploy the template again to repair that."

    def _set_status(self, state: str, reason: str = "", verb: str | None = None) -> None:
        self.stack.status, self.stack.status_reason = f"{verb or self.verb}_{state}", reason
        self.recorder.event(
            "", self.stack.status, reason or (signature(self.session) if state == "IN_PROGRESS" else "")
        )

    def _set_final_status(self) -> None:
        self.stack.approval, failure = None, messages.left_alone(self.plan)
        reason = " ".join(filter(None, [self.stack.status_reason if self.goal.undoing else "", failure]))
        self._set_status("FAILED" if failure else "COMPLETE", self._with_not_undone(reason))

    def _has_retired(self) -> bool:
        return any(map(self._is_to_go, self.recorder.records()))

    def _retire_twins(self) -> bool:
        """Those that have turned up since the plan. Whether there are any."""
        try:
            twins = self.unanswered.look(self.context) if self._seeks_twins else []
        except CloudError as error:
            _put_off_twins(self.session, self.goal, error)
            return False
        for twin in twins:
            self.gatekeeper.forfeit(twin)
        return bool(twins)

    def _is_to_go(self, record: Record) -> bool:
        return record.retired and record.key not in self.plan.spared

    def _begin(self) -> None:
        stack, request = self.stack, self.session.request
        stack.updated_at = now() if stack.created_at else None
        stack.created_at, stack.salt = stack.created_at or now(), stack.salt or secrets.token_hex(16)
        stack.tags = stack.tags if request.tags is None else request.tags
        stack.protect, stack.deployments = self.plan.protect, self.session.deployments
        if self._approval or (stack.approval and stack.approval.task != self.goal.task):
            stack.approval = self._approval
        stack.schedule = stack.schedule if self.goal.undoing else self.plan.schedule
        self.gatekeeper.begin()
        self.context.outlook.has_begun = True
        for key in self.plan.moves:
            moved = self.plan.observed[key].record
            self.recorder.put(replace(moved, deletion_policy=stack.records[key].deletion_policy))
        # A rollback's reason is the failure that it undoes.
        self._set_status("IN_PROGRESS", stack.status_reason if self.goal.undoing and "FAILED" in stack.status else "")

    def _build(self) -> list[Failure]:
        schedule, resumption = self.plan.schedule, self.proposal.resumption
        try:
            if resumption and resumption.misfit:
                raise HearthError(resumption.misfit)
            staged = schedule and not schedule.committed
            failures = take_over(self.session, self.plan, self.writer, self.progress) or (
                build_stages(self.builder, schedule, self.session) if schedule and staged else self.builder.build()
            )
            if not failures:
                self.session.cloud.check_cancelled()
                failures = self.builder.verify()
            if not failures and not stops_before_commit(schedule):
                self.builder.learn_excused()
                self.target.outputs = self.aftermath.outputs()
        except Exception as error:
            return [self.progress.failure_of(as_told(error))]
        return failures

    def _commit(self, is_new: bool) -> None:
        """If not `is_new`, the last good revision is stored again, with the records as they are now."""
        revision, base = self.target, self.session.base
        note_imports(self.stack, self.plan)
        revision.records = commit_records(self.plan, self.builder.key_of, self.recorder)
        start_cooldowns(self.plan, revision, is_new)
        self._pauser.end_stages(self.plan.schedule)
        if not self._has_retired() and not self.stack.status.endswith("COMPLETE"):
            self._set_final_status()
        if is_new:
            commit(self.session, self.recorder, revision)
        elif base is not None:
            kept = {name: getattr(base, name) for name in ("number", "action", "created_at", "summary")}
            commit(self.session, self.recorder, replace(revision, **kept))
        else:
            self.stack.pending = None
            self.recorder.save_stack()

    def _refresh(self) -> None:
        """Nothing changes, but the files may be spelt anew, and an earlier run may have left a word to put right."""
        base, gone = self.session.base, [each for each in self.plan.leaving() if not exists(each)]
        stale = not (self.stack.status.endswith("COMPLETE") or messages.left_alone(self.plan) or self.plan.spared)
        respelt = base is not None and (base.bundle, base.groups) != (self.target.bundle, self.target.groups)
        if stale or respelt or gone or self.proposal.unanswered or self.session.ledger.needs_rewrite:
            for resource in gone:
                resource.type.cascade.remove_remains(resource)
                self.recorder.drop(resource.record.key)
            self.session.warn_of_plain_secrets(self.plan.expansion, self.recorder.records())
            self._commit(is_new=False)

    def _clean_up(self) -> str | None:
        try:
            self.gatekeeper.committed()
            failures = clean_up(self.writer, self.progress, self.plan.spared)
            # One that turned up meanwhile may be what held the rest.
            while self._retire_twins():
                self.writer.stuck.clear()
                failures = clean_up(self.writer, self.progress, self.plan.spared)
            if self._has_retired() and not failures:
                self.session.cloud.check_cancelled()
        except Exception as error:
            failures = [self.progress.failure_of(as_told(error))]
        if not failures:
            self._set_final_status()
            return None
        what = messages.what_failed(failures)
        self._set_status("FAILED", self._with_not_undone(what))
        left = sorted({record.owner or record.address for record in self.recorder.records() if self._is_to_go(record)})
        again = "stack_rollback" if self.goal.undoing else "the same task"
        return f"{what} Still in the cloud: {messages.some(left)}. Remove the cause and run {again} again."

    def _take_discards(self) -> None:
        """They become retired records. The same write must take them out of their snapshots."""
        for record in self.goal.discards:
            self.recorder.put(record)
        stack, keys = self.stack, {record.key for record in self.goal.discards}
        stack.set_aside = {key: record for key, record in stack.set_aside.items() if key not in keys}

    def _delete(self) -> str | None:
        self._begin()
        self.stack.pending = None
        self._take_discards()
        self.stack.snapshots = []
        self._pauser.end_stages(self.plan.schedule)
        commit_records(self.plan, self.builder.key_of, self.recorder)
        self.recorder.save_stack()
        if failure := self._clean_up():
            self.recorder.save_stack()
            return failure
        if self._pauser.pause_after_clean_up():
            return None
        self.session.ledger.erase()
        self.session.base = None
        return None

    def _fail(self, failures: list[Failure]) -> str:
        what = messages.what_failed(failures)
        if self.goal.undoing and (rest := self.builder.not_done()):
            what += f" Not restored: {messages.some(rest)}."
        return self._give_up(what, failures, is_undo=self.goal.undoing)

    def _give_up(self, what: str, failures: list[Failure], *, is_undo: bool) -> str:
        self._set_status("FAILED", what)
        try:
            self.recorder.save_stack()
        except HearthError as error:
            return " ".join([what, *([] if str(error).rstrip(".") in what else [str(error)]), messages.NOT_ROLLED_BACK])
        if is_undo:
            return f"{what} Remove the cause and run stack_rollback again."
        stopped = self.session.console.cancelled.is_set() or any(each.is_fatal for each in messages.causes(failures))
        undoes = self.session.request.rollback and not stopped
        return f"{what} {self._undo(what) if undoes else self.session.not_rolled_back()}"

    def _undo(self, cause: str) -> str:
        session = self.session
        session.console.progress(f"{self.stack.name}: rolling back")
        session.start_clock()
        try:
            # Nobody is shown this plan, so it destroys only what the failed run made.
            spared = frozenset(record.key for record in leftovers(session))
            undo = Run(Proposal(session, undo_goal(session, spared)), None, self._seeks_twins)
        except Exception as exception:
            error = as_told(exception)
            self._set_status("FAILED", f"{cause} {error}", verb="ROLLBACK")
            self.recorder.save_stack()
            return f"The rollback could not begin: {error} Remove the cause and run stack_rollback."
        self.context, self.recorder, self.not_undone = undo.context, undo.recorder, undo.not_undone
        self.disturbed = undo.disturbed
        try:
            failure = undo.execute()
        except Exception as exception:
            failure = f"{as_told(exception)} Run stack_rollback to finish it."
        if failure:
            return self._with_not_undone(f"The rollback failed too: {failure}")
        return messages.rolled_back(undo.plan, undo.proposal.preview, self.stack.revision)

    def _outcome(self, changed: bool, failure: str | None, revision: Revision | None = None) -> Outcome:
        outcome = outcome_of(self.proposal, self.context, self.recorder, changed, failure, revision)
        outcome.not_undone = self.not_undone
        if not self.stack.pending or self.session.request.check_mode:
            outcome.disturbed = [server for server in outcome.servers if server["address"] in self.disturbed]
        return outcome
