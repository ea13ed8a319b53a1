"""What a run tells its caller at the end."""

from __future__ import annotations

import traceback
from dataclasses import replace
from pathlib import Path

from ..errors import HearthError, OwnFault
from ..model.context import Context
from ..preview.as_done import as_done
from ..preview.changes import Preview
from ..preview.describing import output_changes
from ..state.records import Revision
from . import report
from .building import Builder
from .chores import owed_chores
from .pausing import paused_facts
from .proposal import Proposal
from .recorder import Recorder
from .request import Outcome


def as_told(error: Exception) -> HearthError:
    """Once a run has written, any exception must end in its report. The text of an unforeseen one may hold a secret."""
    if isinstance(error, HearthError):
        return error
    place = traceback.extract_tb(error.__traceback__)[-1]
    return OwnFault(f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}")


def preview_as_done(proposal: Proposal, builder: Builder) -> Preview:
    plan, left = proposal.plan, set(builder.not_done())
    steps = (step for step in plan.steps.values() if (step.owner or step.address) not in left)
    serving = {step.address: record for step in steps if (record := builder.recorder.get(builder.key_of(step)))}
    done = as_done(proposal.preview, plan, serving)
    if done.outputs and not left:
        done.outputs = output_changes(plan.base.outputs if plan.base else {}, proposal.target.outputs)
    return replace(done, done="" if proposal.session.stack.pending else "Done")


def outcome_of(
    proposal: Proposal,
    context: Context,
    recorder: Recorder,
    changed: bool,
    failure: str | None,
    revision: Revision | None,
) -> Outcome:
    """After a rollback, `context` and `recorder` are the rollback's."""
    session, plan, stack = proposal.session, proposal.plan, proposal.session.stack
    revision = revision or report.latest(stack, session.base)
    groups = {*plan.groups, *(plan.base.groups if plan.base else ())}
    try:
        servers = report.server_facts(context, recorder.records(), groups, proposal.actions)
    except Exception as error:
        if session.request.check_mode or not (changed or failure):
            raise
        session.console.warn(f"The servers' addresses could not be read, and are left out: {as_told(error)}")
        servers = report.server_facts(session.context(offline=True), recorder.records(), groups, proposal.actions)
    outputs = report.plain_outputs(revision.outputs) if revision else {}
    awaits = bool(stack.pending and stack.pending.unfinalized)
    facts = report.stack_facts(stack, revision)
    outcome = Outcome(changed, failure, proposal.preview, facts, outputs, servers, stack.revision, awaits)
    outcome.paused, outcome.owed_deployments = paused_facts(stack, servers), len(owed_chores(stack))
    return outcome
