"""The modules stack and stack_diff: the goal is a template."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError
from ..plan.addresses import as_patterns
from ..plan.goal import Operation
from ..run import leftovers
from ..run.engine import pursue
from ..run.provisional import refuse_placeholders
from ..run.request import Outcome
from ..run.session import Session
from ..state.records import Revision
from ..template.bundle import Bundle
from ..template.kept_values import with_kept_values
from .goals import goal_for, stored_revision
from .ownership import refuse_if_taken, refuse_imports_from_heat


def _latest_inputs(session: Session) -> Revision:
    """What a run with no template starts from: the last one that was asked for, unless that was rolled back."""
    stack, request, stored = session.stack, session.request, stored_revision(session)
    pending = stack.pending
    if stack.status.startswith("ROLLBACK") and (pending is None or pending.target.action != "rollback"):
        if pending and pending.target.bundle["files"] != stored.bundle["files"]:
            raise HearthError(
                "The rollback of the last update did not finish, so it is not clear which template is meant, and "
                "nothing was changed. Give a template, or finish the rollback with stack_rollback."
            )
        if pending or stack.status_reason or stored.action != "rollback":
            session.console.warn(
                f"The last run was rolled back, so this one starts from the template of revision {stored.number}. "
                f"To try the other template again, give it."
            )
        return stored
    # A task that gives nothing at all must not pass for the one that waits, and commit it.
    if pending is None or (pending.unfinalized and not (request.parameters or request.secret_parameters)):
        return stored
    return pending.target


def _with_stored_values(session: Session, bundle: Bundle) -> Bundle:
    """An unfinished run's values count, so that its task asks for the same when it is run again."""
    pending = None if session.stack.status.startswith("ROLLBACK") else session.stack.pending
    if (latest := pending.target if pending else session.base) is None:
        return bundle
    bundle = replace(bundle, alarm_receiver=latest.bundle.get("alarm_receiver", ""))
    return with_kept_values(bundle, Bundle.from_data(latest.bundle)) if session.request.keep_parameters else bundle


def deploy(session: Session) -> Outcome:
    request = session.request
    bundle, moved = request.bundle, request.moved
    if not request.check_mode:
        refuse_placeholders((bundle or request).parameters, (bundle or request).secret_parameters)
    if bundle is None:
        if not session.exists:
            raise HearthError(f"There is no stack '{request.name}' yet, so a template is needed.")
        latest = _latest_inputs(session)
        bundle = Bundle.from_data(latest.bundle).with_parameters(request.parameters, request.secret_parameters)
        moved = moved or latest.moved
    else:
        bundle = _with_stored_values(session, bundle)
    if (receiver := request.alarm_receiver) is not None:
        bundle = replace(bundle, alarm_receiver="" if receiver == "none" else receiver.rstrip("/"))
    refuse_if_taken(session)
    refuse_imports_from_heat(session)
    intent = [sorted(request.replace), sorted(request.moved.items()), request.reset_sizes]
    intent += sorted(f"{address} {source}" for address, source in request.imports.items())
    goal = replace(goal_for(session, Operation.DEPLOY, bundle, *intent), imports=request.imports)
    finishes = goal.finishes or leftovers.has_committed(session, goal.action, goal.task)
    asked = () if finishes else as_patterns(request.replace, (each.address for each in session.stack.records.values()))
    outcome = pursue(
        session, replace(goal, replace=asked, finishes=finishes, moved=moved, reset_sizes=request.reset_sizes)
    )
    outcome.kept_secrets = dict(bundle.secret_parameters) if request.keep_parameters else {}
    return outcome
