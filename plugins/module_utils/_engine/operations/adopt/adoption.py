"""Takes a live stack over from Heat: first the state, then the markers, and on request Heat's release."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from typing import Any

from ...cloud.call_errors import Interrupted
from ...errors import HearthError
from ...model.context import Context
from ...model.markers import marker_of, short_hash
from ...model.resource import Resource
from ...plan.goal import NOWHERE, Goal, Operation
from ...plan.observing import observe
from ...plan.planner import Planner, expansion_of
from ...plan.steps import Plan
from ...preview.changes import Change, Preview
from ...preview.describing import describe
from ...run import report
from ...run.approval import require_approval
from ...run.recorder import Recorder, now
from ...run.request import Outcome
from ...run.revisions import commit, target_of
from ...run.session import Session
from ...state.records import Revision, Stack
from ...threads import side_by_side
from ...values import is_known, reveal, scrub, secret_texts
from ..ownership import refuse_if_heat_holds, refuse_if_state_is_lost
from . import heat_api as heat_api
from .heat_api import HeatStack, Tree
from .heat_bundle import read_bundle, verify_secrets
from .release import Release, release_notes
from .takeover import Takeover


def adopt_stack(session: Session) -> Outcome:
    request = session.request
    is_new = not (session.stack.records or session.stack.revision)
    heat = _stack_to_take(session) if is_new else _stack_taken(session)
    revision, preview = _plan(session, heat) if heat and is_new else (session.base, Preview(request.name))
    stack, context = session.stack, session.context()
    for record in stack.records.values():
        context.index.add(record)
    releases = request.release and not stack.adopted["released"]
    release = Release(stack, heat, context, session.console.progress) if heat and releases else None
    if release:
        release.check()
        preview.notes.append(f"Heat forgets its stack '{stack.adopted['name']}'. No resource is touched.")
    preview.digest = short_hash("adopt", stack.name, stack.id, stack.adopted["heat"]["version"], is_new, releases)
    require_approval(session, preview.digest)
    changed, failure = is_new or releases or not stack.adopted["marked"], None
    if changed and not request.check_mode:
        failure = _write(session, context, revision if is_new else None, release)
    if heat and not stack.adopted["released"] and not (releases and request.check_mode):
        session.console.warn(
            f"Heat still holds the stack '{heat.root.name}': deleting it there destroys these resources, and "
            f"updating it there changes them. Run stack_adopt with release: true to make Heat forget it."
        )
    return Outcome(
        changed,
        failure,
        preview,
        report.stack_facts(stack, revision),
        report.plain_outputs(revision.outputs) if revision else {},
        report.server_facts(context, stack.records.values(), revision.groups if revision else ()),
        stack.revision,
    )


def _stack_to_take(session: Session) -> Tree:
    asked = session.request.heat_stack or session.request.name
    found = heat_api.find(session.cloud, asked)
    heat = heat_api.read(session.cloud, found) if found else None
    if heat is None:
        raise HearthError(f"Heat has no stack '{asked}' in this project.")
    if parent := heat.facts.get("parent"):
        raise HearthError(f"Heat's stack '{asked}' is nested in the stack {parent}. Adopt the outermost stack, whole.")
    if troubles := heat.troubles():
        raise HearthError(
            f"Heat's stack '{asked}' cannot be adopted: {'; '.join(troubles[:10])}. "
            f"Let Heat finish, resume or mend it first."
        )
    if heat.root.name != session.request.name:
        refuse_if_heat_holds(session)
    refuse_if_state_is_lost(session)
    return heat


def _stack_taken(session: Session) -> Tree | None:
    """Heat's side of a stack that was adopted before; None if Heat has forgotten it."""
    stack, adopted = session.stack, session.stack.adopted
    asked = session.request.heat_stack or stack.name
    known = (adopted["name"], adopted["id"], *([] if session.request.heat_stack else [asked])) if adopted else ()
    found = heat_api.find(session.cloud, asked) if asked in known and session.cloud.has("orchestration") else None
    if asked not in known or (found and found.id != adopted["id"]):
        raise HearthError(
            f"The stack '{stack.name}' exists already, and was not adopted from this Heat stack '{asked}'. "
            f"Nothing was changed. Use another name."
        )
    return None if adopted["released"] else heat_api.read(session.cloud, HeatStack(adopted["name"], adopted["id"]))


def _plan(session: Session, heat: Tree) -> tuple[Revision, Preview]:
    """Puts the adopted stack in the session. Nothing is written."""
    request, context, root = session.request, session.context(), heat.root
    nested = {address: [each.nested.name, each.nested.id] for address, each in heat.resources.items() if each.nested}
    stack = Stack(request.name, root.id, "ADOPT_COMPLETE", f"Adopted from Heat's stack {root.name}.")
    stack.created_at, stack.updated_at = heat.facts.get("creation_time") or now(), now()
    stack.tags, stack.salt = list(heat.facts.get("tags") or ()), secrets.token_hex(16)
    stack.adopted = {"name": root.name, "id": root.id, "released": False, "marked": False, "nested": nested}
    stack.deployments = request.deployments or stack.deployments
    bundle = read_bundle(heat, request.secret_parameters)
    goal = Goal(Operation.ADOPT, bundle, aim=NOWHERE)
    takeover = Takeover(heat, stack, context, expansion_of(bundle, stack, context), goal)
    stack.records = {record.key: record for record in takeover.records()}

    expansion = expansion_of(bundle, stack, context)
    base = Revision(0, bundle.to_data(), groups=takeover.groups)
    plan = Planner(goal, stack, base, session.context(), expansion).plan()
    _refuse_unless_empty(plan, context)
    _verify_secrets(session, heat, takeover, plan)
    found = describe(plan, [], stack.name)
    reason = f"taken over from Heat's stack {root.name}, as it is"
    changes = [Change(step.address, step.type.name, "move", reason) for step in plan.steps.values() if not step.owner]
    preview = Preview(stack.name, changes, drift=found.drift, notes=plan.notes)
    revision = target_of(plan, [], 1)
    revision.summary = f"{len(changes)} adopted"
    # What only a run may ask the cloud for comes with the first deploy.
    revision.outputs = {name: each if is_known(each) else each | {"value": None} for name, each in plan.outputs.items()}
    revision.records = list(stack.records.values())
    # Heat has checked these values, and their images may have retired since.
    revision.checked = sorted({short_hash(rule, reveal(value)) for rule, value, _, _ in expansion.custom_constraints})
    stack.adopted["heat"] = release_notes(heat, revision.records, plan.groups)
    session.stack = stack
    advice = (step.type.importer.advice(step.resource) for step in plan.steps.values())
    for sentence in [*expansion.warnings, *dict.fromkeys(filter(None, advice))]:
        session.console.warn(sentence)
    if missing := [step.address for step in plan.steps.values() if step.missing]:
        session.console.warn(f"These are gone from the cloud. The next deploy makes them again: {', '.join(missing)}.")
    session.warn_of_plain_secrets(expansion, revision.records)
    return revision, preview


def _refuse_unless_empty(plan: Plan, context: Context) -> None:
    for resource in plan.observed.values():
        marker = marker_of(resource.live) if resource.live and not resource.record.external else None
        if marker and marker.label != context.label:
            raise HearthError(f"{resource.record.address} belongs to the stack '{marker.label}' already.")
    differences = [
        f"{step.address} ({step.action}: {', '.join(sorted(step.difference.before)) or step.reason})"
        for step in plan.acting()
    ]
    differences += [f"{resource.record.address} (delete)" for resource in plan.leaving()]
    if differences:
        raise HearthError(
            f"The stack cannot be adopted as it is, since the next deploy would change {', '.join(differences[:20])}. "
            f"Nothing was changed."
        )


def _verify_secrets(session: Session, heat: Tree, takeover: Takeover, plan: Plan) -> None:
    def witnesses() -> Iterator[tuple[str, Any, Any]]:
        yield from takeover.witnesses()
        for name, value in heat.outputs().items():
            yield f"the output {name}", plan.outputs.get(name, {}).get("value"), value

    given = session.request.secret_parameters
    if given and (unproven := verify_secrets(given, witnesses())):
        session.console.warn(
            f"Nothing that can be read back confirms the value of {', '.join(unproven)}. If it is not the one that "
            f"Heat had, what is built from now on gets the wrong one."
        )


def _write(session: Session, context: Context, revision: Revision | None, release: Release | None) -> str | None:
    """Returns the message of a failure."""
    stack, recorder = session.stack, Recorder(session.ledger, session.stack, context)

    def note(**facts: bool) -> None:
        stack.adopted = stack.adopted | facts
        recorder.save_stack()

    if revision:
        recorder.event("", stack.status, stack.status_reason)
        commit(session, recorder, revision)
    try:
        if not stack.adopted["marked"]:
            _mark(context, recorder)
            note(marked=True)
        if release:
            note(releasing=True)
            release.retain()
            note(retained=True)
            release.delete()
        if session.request.release:
            recorder.event("", stack.status, "Heat has forgotten the stack.")
            note(released=True)
    except HearthError as error:
        hidden = secret_texts(
            [session.base.parameters if session.base else {}, *(each.data for each in recorder.records())]
        )
        advice = "Run" if isinstance(error, Interrupted) else "Remove the cause and run"
        return f"The stack is adopted, but: {scrub(str(error), hidden)} {advice} the same task again."
    return None


def _mark(context: Context, recorder: Recorder) -> None:
    def mark(resource: Resource) -> None:
        resource.type.importer.take_over(resource)
        recorder.put(resource.record)

    resources = observe(context, (each for each in recorder.records() if not each.external and not each.retired))
    side_by_side(mark, [each for each in resources if each.live is not None], context.cloud.concurrency)
