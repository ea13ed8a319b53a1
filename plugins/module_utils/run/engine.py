"""The one path: plan, build, commit, clean up; and the same again, backwards, when that fails."""

from __future__ import annotations

import secrets
from dataclasses import replace

from ..cloud.errors import Interrupted
from ..errors import HearthError
from ..plan import guards
from ..plan.changes import Preview
from ..plan.describing import describe
from ..plan.digest import plan_digest
from ..plan.goal import Goal
from ..plan.observing import exists, recover
from ..plan.planner import Planner, evaluate_outputs, identity_of
from ..plan.quota import check_quota
from ..state.model import Pending, Revision
from ..template.bundle import Bundle
from ..template.expansion import Expansion
from ..values import has_secret, secret_texts
from . import report
from .building import Builder, Facts
from .cleanup import clean_up
from .journal import Journal, now
from .progress import Failure, Progress
from .request import Outcome
from .revisions import commit, settle_records, target_of
from .session import Session
from .writing import Writer

_FAILURES_SHOWN = 5


def undo_goal(session: Session) -> Goal:
    base = session.base
    return Goal(
        "rollback",
        Bundle.from_data(base.bundle) if base else None,
        inputs="undo",
        groups=base.groups if base else {},
        revision=base or Revision(0, {}),
        undoing=True,
        strategy="delete_old" if session.request.replace_strategy == "delete_old" else "auto",
        max_unavailable=session.request.max_unavailable,
    )


def _listed(failures: list[Failure]) -> str:
    # Steps that merely gave up because of another's failure explain nothing.
    real = [each for each in failures if not isinstance(each.cause, Interrupted)] or failures[:1]
    more = f" And {len(real) - _FAILURES_SHOWN} more failed." if len(real) > _FAILURES_SHOWN else ""
    return " ".join(each.message for each in real[:_FAILURES_SHOWN]) + more


class Run:
    def __init__(self, session: Session, goal: Goal) -> None:
        """Plans, and refuses what must be refused. Nothing is written yet."""
        self.session, self.goal, self.stack = session, goal, session.stack
        self.world = world = session.world()
        for record in self.stack.records.values():
            world.know(record)
        recovered = recover(world, self.stack.records.values(), patient=not session.request.check_mode)
        self.stack.records = {record.key: record for record in recovered if record.id}
        self._forgotten = len(self.stack.records) < len(recovered)
        expansion = Expansion(goal.bundle, identity_of(self.stack, world)) if goal.bundle else None
        self.plan = plan = Planner(goal, self.stack, session.base, world, expansion).plan()
        for sentence in expansion.warnings if expansion else ():
            session.console.warn(sentence)
        guards.check_addresses(plan)
        guards.check_services(plan, world)
        guards.check_parameters(plan, world)
        guards.check_protection(plan, world)
        self.preview: Preview = describe(plan, self.stack.name)
        self.preview.quotas = check_quota(plan, session.cloud) if not goal.undoing else []
        self.preview.digest = plan_digest(plan, self.preview, self.stack.salt or self.stack.id, self.stack.revision)
        self.target = target_of(plan, self.preview, self.stack.revision + 1)
        self.verb = {"rollback": "ROLLBACK", "delete": "DELETE"}.get(
            goal.action, "UPDATE" if session.base else "CREATE"
        )
        self.journal = Journal(session.ledger, self.stack, world)
        self.progress = Progress(session.console, self.journal)
        self.progress.secrets = secret_texts(self.target.parameters)
        self.writer = Writer(world, self.journal, goal.undoing)
        self.builder = Builder(plan, self.writer, self.progress)

    # ---- Before any write

    @property
    def _has_work(self) -> bool:
        """Whether anything would happen before the commit."""
        return bool(self.plan.acting() or self.plan.moves)

    @property
    def _is_new_revision(self) -> bool:
        base = self.session.base
        members = [
            {address: group.members for address, group in each.groups.items()} for each in (base, self.target) if each
        ]
        changes = self._has_work or any(not each.record.retired for each in self.plan.leaving())
        return base is None or bool(changes or self.preview.outputs or self.stack.pending) or members[0] != members[1]

    @property
    def changes_something(self) -> bool:
        request, stack = self.session.request, self.stack
        if self.goal.action == "delete":
            return self.session.exists
        if stack.pending and stack.pending.unfinalized and not self.goal.finalize:
            return self._has_work
        relabelled = (
            request.tags not in (None, stack.tags) or (list(self.goal.protect) != stack.protect and not self.goal.undoing)
        )
        return bool(self._is_new_revision or self.preview.changes or relabelled)

    def require_approval(self) -> None:
        approved = self.session.request.plan_digest
        if approved is not None and approved.strip() != self.preview.digest:
            raise HearthError(
                f"This is not the approved plan, and nothing was changed: its plan_digest is {self.preview.digest}, "
                f"not '{approved}'. The inputs, the stack or the cloud have changed. Review the plan again."
            )

    # ---- The run

    def carry_out(self) -> Outcome:
        changed = self.changes_something
        if self.session.request.check_mode:
            self.target.outputs = self.plan.outputs
            return self._outcome(changed, self._ailments(), self.target if self.plan.expansion else None)
        if self.goal.action == "delete":
            return self._delete()
        if not changed and not (self.stack.pending and self.stack.pending.unfinalized):
            self._refresh()
            self.target.outputs = self.plan.outputs
            return self._outcome(False, self._ailments(), self.target)
        return self._outcome(changed, self._run() or self._ailments())

    def _set_status(self, state: str, reason: str = "", verb: str | None = None) -> None:
        self.stack.status, self.stack.status_reason = f"{verb or self.verb}_{state}", reason
        self.journal.event("", self.stack.status, reason)

    def _begin(self) -> None:
        stack, request = self.stack, self.session.request
        stack.updated_at = now() if stack.created_at else None
        stack.created_at, stack.salt = stack.created_at or now(), stack.salt or secrets.token_hex(16)
        stack.tags = stack.tags if request.tags is None else request.tags
        stack.protect = stack.protect if self.goal.undoing else list(self.goal.protect)
        for key in self.plan.moves:
            self.journal.put(self.plan.observed[key].record)
        self._set_status("IN_PROGRESS")

    def _run(self) -> str | None:
        """Returns the message of a failure."""
        stack, is_new = self.stack, self._is_new_revision
        self._begin()
        if is_new and not (self.goal.undoing and stack.pending):
            stack.pending = Pending(self.target, self.goal.inputs)
        elif stack.pending:
            stack.pending.unfinalized = False
        if self._has_work:
            self._warn_of_plain_secrets()
            self.journal.save_stack()
        try:
            failures = self.builder.build()
            self.session.cloud.check_cancelled()
            failures = failures or self.builder.verify()
            if not failures:
                self.target.outputs = evaluate_outputs(
                    self.plan.expansion, Facts(self.plan, self.builder.done, True), self.world.warn
                )
        except HearthError as error:
            failures = [self.progress.failure_of(error)]
        if failures:
            return self._fail(failures)
        if is_new and not self.goal.finalize:
            stack.pending = Pending(self.target, self.goal.inputs, unfinalized=True)
            self._set_status("IN_PROGRESS", "Waiting for state: finalized, or for stack_rollback.")
            self.journal.save_stack()
            return None
        self._commit(is_new)
        return self._finish()

    def _warn_of_plain_secrets(self) -> None:
        generated = any(
            step.type.name.endswith("RandomString") or has_secret(step.subject.declared) for step in self.plan.acting()
        )
        given = self.plan.expansion is not None and self.plan.expansion.has_secrets
        if (given or generated) and not self.session.access.state_passphrase:
            self.world.warn("The stack's state holds secrets, unencrypted. Give state_passphrase to encrypt it.")

    def _commit(self, is_new: bool) -> None:
        session, revision = self.session, self.target
        revision.records = settle_records(self.plan, self.builder, self.journal)
        if self.goal.undoing or not is_new:
            if session.base is None:
                self.stack.pending = None
                self.journal.save_stack()
                return
            base = session.base
            revision = replace(
                revision, number=base.number, action=base.action, created_at=base.created_at, summary=base.summary
            )
        if not any(record.retired for record in self.journal.records()):
            self._complete()
        commit(session, self.journal, revision)

    def _refresh(self) -> None:
        """Nothing changes, but the files may be spelt anew, and an earlier run may have left a word to put right."""
        base, stack = self.session.base, self.stack
        stale = not stack.status.endswith("COMPLETE") and not self._ailments()
        respelt = base is not None and (base.bundle, base.groups) != (self.target.bundle, self.target.groups)
        if stale or respelt or self.plan.leaving() or self.session.ledger.needs_rewrite or self._forgotten:
            self._warn_of_plain_secrets()
            for subject in self.plan.leaving():
                if not exists(subject):
                    self.journal.drop(subject.record.key)
            self.target.outputs = self.plan.outputs
            self._commit(is_new=False)

    def _complete(self) -> None:
        if ailments := self._ailments():
            self._set_status("FAILED", ailments)
        elif self.stack.status != f"{self.verb}_COMPLETE":
            self._set_status("COMPLETE", self.stack.status_reason if self.goal.undoing else "")

    def _finish(self) -> str | None:
        if not any(record.retired for record in self.journal.records()):
            if self.session.base is None:
                self._complete()
                self.journal.save_stack()
            return None
        failure = self._clean_up()
        if failure is None:
            self._complete()
        elif not self.goal.undoing:
            failure = f"Revision {self.stack.revision} is in place, but what it retired is not all gone. {failure}"
        self.journal.save_stack()
        return failure

    def _clean_up(self) -> str | None:
        try:
            failures = clean_up(self.writer, self.progress)
            self.session.cloud.check_cancelled()
        except HearthError as error:
            failures = [self.progress.failure_of(error)]
        if not failures:
            return None
        left = sorted({record.owner or record.address for record in self.journal.records() if record.retired})
        self._set_status("FAILED", _listed(failures))
        return f"{_listed(failures)} Still in the cloud: {_some(left)}. Remove the cause and run the same task again."

    def _delete(self) -> Outcome:
        self._begin()
        self.stack.pending = None
        settle_records(self.plan, self.builder, self.journal)
        self.journal.save_stack()
        failure = self._clean_up()
        if failure:
            self.journal.save_stack()
        else:
            self._set_status("COMPLETE")
            self.session.ledger.erase()
            self.session.base = None
        return self._outcome(True, failure)

    def _fail(self, failures: list[Failure]) -> str:
        what = _listed(failures)
        self._set_status("FAILED", what)
        try:
            self.journal.save_stack()
        except HearthError as error:
            return f"{what if str(error) not in what else ''} {error} Nothing was rolled back; the next run takes it from here.".lstrip()
        if self.goal.undoing:
            return f"{what} Remove the cause and run stack_rollback again."
        real = [each for each in failures if not isinstance(each.cause, Interrupted)] or failures
        if any(each.is_fatal for each in real) or not self.session.request.rollback:
            return f"{what} Nothing was rolled back. Run the task again to go on, or stack_rollback to undo it."
        return f"{what} {self._roll_back(what)}"

    def _roll_back(self, cause: str) -> str:
        session = self.session
        session.console.progress("Rolling back")
        session.start_clock()
        try:
            undo = Run(session, undo_goal(session))
            failure = undo._run()
        except HearthError as error:
            self._set_status("FAILED", f"{cause} {error}", verb="ROLLBACK")
            self.journal.save_stack()
            return f"The rollback could not begin: {error} Remove the cause and run stack_rollback."
        self.world, self.journal = undo.world, undo.journal
        if failure:
            return f"The rollback failed too: {failure.replace('the same task again', 'stack_rollback')}"
        self.stack.status_reason = cause
        self.journal.save_stack()
        undone = _some([change.address for change in undo.preview.changes])
        state = (
            f"The stack is back at revision {self.stack.revision}" if session.base else "Nothing of the stack is left"
        )
        remade = [change.address for change in undo.preview.changes if change.action in ("create", "replace")]
        remade = [
            address for address in remade if undo.plan.steps[address].is_new and not undo.plan.steps[address].type.moves
        ]
        notes = [note for note in undo.preview.notes if "cannot be undone" in note]
        notes += [f"Made again under a new id: {_some(remade)}."] if remade else []
        return " ".join([f"Rolled back: {undone}. {state}.", *notes, "Remove the cause and run again."])

    # ---- The result

    def _ailments(self) -> str | None:
        sick = [step for step in self.plan.steps.values() if step.ailment]
        if not sick:
            return None
        advice = "server_replace" if sick[0].type.kind == "server" else "the option replace"
        listed = " ".join(
            f"{step.address} ({step.type.name}) was left alone: {step.ailment}." for step in sick[:_FAILURES_SHOWN]
        )
        return f"{listed} All else is as the template says. Mend it, or replace it with {advice}."

    def _outcome(self, changed: bool, failure: str | None, revision: Revision | None = None) -> Outcome:
        stack = self.stack
        revision = revision or report.latest(stack, self.session.base)
        groups = {*self.plan.groups, *(self.plan.base.groups if self.plan.base else ())}
        try:
            servers = report.server_facts(self.world, self.journal.records(), groups, self.preview.changes)
        except HearthError:
            if not failure:
                raise
            servers = []
        succeeded = stack.pending is None or stack.pending.unfinalized or self.session.request.check_mode
        outputs = report.plain_outputs(revision.outputs) if revision and (succeeded or self.session.base) else {}
        awaits = bool(stack.pending and stack.pending.unfinalized)
        return Outcome(
            changed,
            failure,
            self.preview,
            report.stack_facts(stack, revision),
            outputs,
            servers,
            stack.revision,
            awaits,
        )


def _some(addresses: list[str], most: int = 12) -> str:
    more = f" and {len(addresses) - most} more" if len(addresses) > most else ""
    return (", ".join(addresses[:most]) or "nothing") + more


def pursue(session: Session, goal: Goal) -> Outcome:
    run = Run(session, goal)
    run.require_approval()
    return run.carry_out()
