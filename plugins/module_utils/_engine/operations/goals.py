"""What the operations share in making a goal of a request."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError
from ..model.markers import short_hash
from ..plan.batch_sizes import read_serial
from ..plan.goal import Goal, Operation
from ..preview.changes import Preview
from ..run import leftovers, report
from ..run.chores import owed_chores
from ..run.pausing import paused_facts, refuse_if_paused
from ..run.request import Outcome
from ..run.session import Session
from ..state.records import Revision
from ..template.bundle import Bundle


def goal_for(session: Session, action: Operation, bundle: Bundle | None, *asked: object) -> Goal:
    """`asked` is what, beside the bundle, tells this run's inputs from another's."""
    request, stack = session.request, session.stack
    serial, pause = read_serial(request.serial), frozenset(request.pause)
    staging = [serial, sorted(pause)] if serial or pause else []
    inputs = short_hash(action, bundle.digest() if bundle else "", *asked, *staging)
    resumes = stack.pending is not None and stack.pending.inputs == inputs
    if not resumes and action != "delete":
        refuse_if_paused(stack)
    if stack.pending and stack.pending.unfinalized and not resumes and action != "delete":
        raise HearthError(
            f"The stack '{stack.name}' has a run that waits for its commit (finalize: false), and nothing was changed. "
            f"Commit it with state: finalized, or undo it with stack_rollback."
        )
    return Goal(
        action,
        bundle,
        inputs,
        task=inputs,
        groups=stack.pending.target.groups if stack.pending and resumes else None,
        resumes=resumes,
        finishes=bool(stack.schedule and stack.schedule.committed and stack.schedule.inputs == inputs),
        serial=serial,
        pause=pause,
        drift=request.drift,
        strategy=request.replace_strategy,
        max_unavailable=request.max_unavailable,
        finalize=request.finalize,
        protect=tuple(stack.protect if request.protect is None else request.protect),
        protects_anew=request.protect is not None,
    )


def aimed_at(session: Session, goal: Goal, aim: str) -> Goal:
    if not goal.resumes:
        leftovers.refuse_if_unfinished_elsewhere(session, aim)
    finishes = goal.finishes or leftovers.has_committed(session, goal.action, goal.task, aim)
    return replace(goal, aim=aim, spared=leftovers.outside(session, aim, goal.task), finishes=finishes)


def stored_revision(session: Session) -> Revision:
    session.require_stack()
    stack = session.stack
    if stack.status.startswith("DELETE"):
        raise HearthError(f"The stack '{stack.name}' is half deleted. Finish with state: absent, or deploy it anew.")
    revision = session.base or (stack.pending.target if stack.pending else None)
    if revision is None:
        raise HearthError(f"The stack '{stack.name}' has no revision: its create was rolled back. Give a template.")
    return revision


def unchanged(session: Session, *notes: str) -> Outcome:
    stack, revision = session.stack, report.latest(session.stack, session.base)
    preview = Preview(stack.name, notes=list(notes), digest=short_hash(stack.id, stack.revision))
    if not session.exists:
        return Outcome(preview=preview)
    servers = report.server_facts(session.context(), stack.records.values(), revision.groups if revision else ())
    return Outcome(
        preview=preview,
        stack=report.stack_facts(stack, revision),
        outputs=report.plain_outputs(revision.outputs) if revision else {},
        servers=servers,
        paused=paused_facts(stack, servers),
        owed_deployments=len(owed_chores(stack)),
        revision=stack.revision,
        awaits_finalize=bool(stack.pending and stack.pending.unfinalized),
    )
