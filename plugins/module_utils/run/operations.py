"""What each module asks of the engine: a goal."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..plan.addresses import is_within
from ..plan.changes import Change, Preview
from ..plan.goal import NOWHERE, Goal, Resize
from ..plan.observing import observe, recover
from ..resources.markers import short_hash
from ..resources.schema import Properties
from ..resources.servers import SERVER
from ..resources.values import ScalingPolicy
from ..state.model import GroupState, Revision
from ..template.bundle import Bundle
from ..values import reveal
from . import leftovers, report
from .approval import require_approval
from .engine import pursue, undo_goal
from .ownership import refuse_if_taken
from .request import Access, Console, Outcome, Request
from .session import Session, open_session
from .twins import find_twins


def _goal(session: Session, action: str, bundle: Bundle | None, *asked: object) -> Goal:
    """`asked` is what, beside the bundle, tells this run's inputs from another's."""
    request, stack = session.request, session.stack
    inputs = short_hash(action, bundle.digest() if bundle else "", *asked)
    resumes = stack.pending is not None and stack.pending.inputs == inputs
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
        drift=request.drift,
        strategy=request.replace_strategy,
        max_unavailable=request.max_unavailable,
        finalize=request.finalize,
        protect=tuple(stack.protect if request.protect is None else request.protect),
        protects_anew=request.protect is not None,
    )


def _aimed(session: Session, goal: Goal, aim: str) -> Goal:
    if not goal.resumes:
        leftovers.refuse_if_unfinished_elsewhere(session, aim)
    finishes = leftovers.has_committed(session, goal.action, goal.task, aim)
    return replace(goal, aim=aim, spared=leftovers.outside(session, aim, goal.task), finishes=finishes)


def _stored(session: Session) -> Revision:
    session.require_stack()
    stack = session.stack
    if stack.status.startswith("DELETE"):
        raise HearthError(
            f"The stack '{stack.name}' is half deleted. Finish that with state: absent, or deploy it anew."
        )
    revision = session.base or (stack.pending.target if stack.pending else None)
    if revision is None:
        raise HearthError(f"The stack '{stack.name}' has no revision: its create was rolled back. Give a template.")
    return revision


def _unchanged(session: Session, *notes: str) -> Outcome:
    stack, revision = session.stack, report.latest(session.stack, session.base)
    preview = Preview(stack.name, notes=list(notes), digest=short_hash(stack.id, stack.revision))
    if not session.exists:
        return Outcome(preview=preview)
    return Outcome(
        preview=preview,
        stack=report.stack_facts(stack, revision),
        outputs=report.plain_outputs(revision.outputs) if revision else {},
        servers=report.server_facts(session.world(), stack.records.values(), revision.groups if revision else ()),
        revision=stack.revision,
        awaits_finalize=bool(stack.pending and stack.pending.unfinalized),
    )


def _latest_inputs(session: Session) -> Revision:
    """What a run with no template starts from: the last one that was asked for, unless that was rolled back."""
    stack, request, stored = session.stack, session.request, _stored(session)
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


def deploy(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        bundle, moved = request.bundle, request.moved
        if bundle is None:
            if not session.exists:
                raise HearthError(f"There is no stack '{request.name}' yet, so a template is needed.")
            latest = _latest_inputs(session)
            bundle = Bundle.from_data(latest.bundle).with_parameters(request.parameters, request.secret_parameters)
            moved = moved or latest.moved
        refuse_if_taken(session)
        goal = _goal(
            session, "deploy", bundle, sorted(request.replace), sorted(request.moved.items()), request.reset_sizes
        )
        finishes = leftovers.has_committed(session, goal.action, goal.task)
        asked = () if finishes else tuple(request.replace)
        return pursue(
            session, replace(goal, replace=asked, finishes=finishes, moved=moved, reset_sizes=request.reset_sizes)
        )


def diff(access: Access, request: Request, console: Console) -> Outcome:
    outcome = deploy(access, replace(request, check_mode=True), console)
    # A server in ERROR fails a run, but a comparison that shows it has done its job.
    return replace(outcome, failure=None)


def _without_state(session: Session, way_out: str) -> Outcome:
    if session.request.lost_state == way_out:
        from .lost_state import dispose

        return dispose(session, delete=way_out == "delete")
    refuse_if_taken(session)
    return _unchanged(session)


def _warn_if_heat_holds(session: Session) -> None:
    if session.stack.adopted and not session.stack.adopted.get("released"):
        session.console.warn(
            f"Heat still holds the stack '{session.stack.adopted['name']}' that this one was adopted from."
        )


def delete(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        if not session.exists:
            return _without_state(session, "delete")
        _warn_if_heat_holds(session)
        return pursue(session, _goal(session, "delete", None))


def finalize(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        session.require_stack()
        pending = session.stack.pending
        # What a scale or a replacement has left alone is not theirs to finish.
        unswept = not session.stack.status.endswith("COMPLETE") and leftovers.leftovers(session)
        if pending is None and not unswept:
            return _unchanged(session)
        if pending is not None and not pending.unfinalized:
            raise HearthError(
                "The last run did not finish, so there is nothing to finalize. Run it again, or stack_rollback."
            )
        target = pending.target if pending else _stored(session)
        inputs, aim = (pending.inputs, pending.aim) if pending else ("", NOWHERE)
        goal = Goal(
            target.action,
            Bundle.from_data(target.bundle),
            inputs,
            task=inputs,
            groups=target.groups,
            aim=aim,
            spared=leftovers.outside(session, aim, inputs) if pending and aim else frozenset(),
            resumes=True,
            moved=target.moved,
            only_new=True,
            protect=tuple(session.stack.protect),
        )
        return pursue(session, goal)


def abandon(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        if not session.exists:
            return _without_state(session, "abandon")
        world = session.world()
        subjects = observe(world, recover(world, session.stack.records.values(), patient=not request.check_mode))
        subjects += find_twins(world, session.stack, [each.record for each in subjects])
        present = [each for each in subjects if each.live is not None and not each.record.external]
        shown = {each.record.address: each.record.type for each in present if not each.record.owner}
        changes = [
            Change(address, type, "delete", "only forgotten: the stack is abandoned") for address, type in shown.items()
        ]
        preview = Preview(request.name, changes, digest=short_hash("abandon", session.stack.id, session.stack.revision))
        require_approval(session, preview.digest)
        if not request.check_mode:
            for subject in present:
                subject.type.unmark(subject)
            session.ledger.erase()
        return Outcome(True, preview=preview)


def _policy(session: Session, revision: Revision, address: str) -> tuple[Properties, str]:
    """Its properties, and the address of its group."""
    policies = {
        each.address: each
        for each in session.stack.records.values()
        if each.type == ScalingPolicy.name and not each.retired
    }
    if address not in policies:
        raise HearthError(
            f"The stack has no scaling policy '{address}'.{did_you_mean(address, policies)} "
            f"Its policies are: {', '.join(policies) or 'none'}."
        )
    policy = reveal(policies[address].properties)
    found = [name for name, group in revision.groups.items() if group.id == policy["auto_scaling_group_id"]]
    if not found:
        raise HearthError(f"The auto_scaling_group_id of {address} is no group of this stack.")
    return policy, found[0]


def _by_policy(address: str, policy: Properties, name: str, group: GroupState) -> Resize | str:
    """The size that the policy asks for, or why it asks for none."""
    left = (group.scaled_at or 0) + max(policy["cooldown"] or 0, group.cooldown) - time.time()
    if left > 0:
        return f"{address} was not applied: {name} is in its cooldown for another {math.ceil(left)} s."
    size = ScalingPolicy.adjusted(policy, len(group.members))
    least, most = group.limits or (0, None)
    return Resize(name, max(least or 0, size if most is None else min(size, most)), at=time.time())


def scale(access: Access, request: Request, console: Console) -> Outcome:
    if request.count is not None and request.count < 0:
        raise HearthError(f"count must not be negative, and is {request.count}.")
    with open_session(access, request, console) as session:
        revision = _stored(session)
        remove = tuple(map(str, request.remove))
        goal = _goal(
            session,
            "scale",
            Bundle.from_data(revision.bundle),
            request.group,
            request.count,
            sorted(remove),
            request.policy,
        )
        policy, group = _policy(session, revision, request.policy) if request.policy else (None, str(request.group))
        goal = _aimed(session, goal, group)
        resize: Resize | str = Resize(group, request.count, remove)
        if policy and not goal.finishes:
            resize = _by_policy(str(request.policy), policy, group, revision.groups[group])
        if isinstance(resize, str):
            session.console.warn(resize)
            return _unchanged(session, resize)
        return pursue(session, replace(goal, resize=resize))


def _server_address(session: Session, server: str) -> str | None:
    """None for a server that has been replaced already."""
    stack = session.stack
    servers = [record for record in stack.records.values() if record.type == SERVER.name]
    for record in servers:
        if record.id == server:
            return None if record in leftovers.leftovers(session) else record.address
    if server in stack.replaced:
        return None
    revision = _stored(session)
    known = sorted({record.address for record in (*servers, *revision.records) if record.type == SERVER.name})
    inside = [server] if server in known else [address for address in known if is_within(address, server)]
    if len(inside) == 1:
        return inside[0]
    problem = f"'{server}' holds several servers" if inside else f"The stack has no server '{server}'"
    raise HearthError(
        f"{problem}.{did_you_mean(server, known)} Give an id, or one of: {', '.join((inside or known)[:30]) or 'none'}."
    )


def replace_server(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        revision = _stored(session)
        address = _server_address(session, str(request.server))
        left = {record.id: record.address for record in leftovers.leftovers(session)}
        if address is None and request.server not in left:
            return _unchanged(session, f"Server {request.server} has been replaced already.")
        goal = _goal(session, "replace", Bundle.from_data(revision.bundle), request.server)
        goal = _aimed(session, goal, address or left[request.server])
        asked = (address,) if address and not goal.finishes else ()
        return pursue(session, replace(goal, replace=asked, groups=revision.groups))


def rollback(access: Access, request: Request, console: Console) -> Outcome:
    with open_session(access, request, console) as session:
        stack = session.stack
        if not session.exists and request.revision is None:
            # A run that died before its first write has left nothing to undo.
            refuse_if_taken(session)
            session.console.warn(f"There is no stack '{stack.name}', so there is nothing to roll back.")
            return _unchanged(session)
        session.require_stack()
        if stack.status.startswith("DELETE"):
            _stored(session)
        task = short_hash("rollback", request.revision)
        undo = undo_goal(session, leftovers.protected(session))
        last_was_one = session.base is not None and session.base.action == "rollback" and not stack.pending
        if request.revision == "previous" and last_was_one and leftovers.has_committed(session, "rollback", task):
            return pursue(session, replace(undo, task=task, finishes=True))
        numbers = [entry["revision"] for entry in stack.history]
        if request.revision == "previous" and len(numbers) < 2:
            raise HearthError(f"The stack '{stack.name}' has no revision before the current one.")
        number = numbers[-2] if request.revision == "previous" else request.revision
        if number in (None, stack.revision):
            left = any(record.retired for record in stack.records.values())
            unsettled = stack.pending or left or stack.status.endswith("IN_PROGRESS")
            return pursue(session, undo) if unsettled else _unchanged(session)
        if number not in numbers:
            raise HearthError(
                f"The stack has no revision {number}. These are kept: {', '.join(map(str, numbers)) or 'none'}."
            )
        revision = session.ledger.revision(int(str(number)))
        goal = _goal(session, "rollback", Bundle.from_data(revision.bundle), number)
        return pursue(session, replace(goal, task=task, groups=revision.groups, revision=revision))


def adopt(access: Access, request: Request, console: Console) -> Outcome:
    from .adoption import adopt_stack

    with open_session(access, request, console) as session:
        return adopt_stack(session)
