"""A name with no state may still be taken: by Heat, or by a stack whose state is somewhere else. So may an object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..cloud.call_errors import CloudError, NotFound, Unsupported
from ..cloud.catalog import APIS
from ..cloud.client import Cloud
from ..cloud.endpoint import Body
from ..errors import HearthError
from ..model.context import Context
from ..model.facets import HasMarker
from ..model.holdings import Holdings
from ..model.markers import Marker, marker_of, stack_label
from ..model.resource_type import ResourceType
from ..plan.planner import expansion_of
from ..run.session import Session
from ..text import printable
from ..threads import side_by_side
from ..types.registry import TYPES
from .asking import ask_briefly
from .compare import survey_resources
from .holders import add_heats

Found = list[tuple[ResourceType, Body]]
_LISTED = 20


def _marked(context: Context, type: ResourceType) -> Found:
    try:
        bodies = type.marker.marked(context)
    except CloudError as error:
        # The cloud lacks the kind, or keeps it from this user.
        if isinstance(error, NotFound | Unsupported) or error.status == 403:
            return []
        raise
    ours = [body for body in bodies if (marker := marker_of(body)) and marker.label == context.label]
    return [(type, body) for body in type.marker.without_copies(context, ours)]


def _each_once(lists: list[Found]) -> Found:
    return list({body["id"]: (type, body) for found in reversed(lists) for type, body in reversed(found)}.values())


def _with_markers(cloud: Cloud, types: Iterable[ResourceType]) -> list[ResourceType]:
    return [type for type in types if type.service and cloud.has(type.service) and isinstance(type, HasMarker)]


def marked_objects(context: Context) -> Found:
    return _each_once(side_by_side(partial(_marked, context), _with_markers(context.cloud, TYPES.all)))


def _types_in_use(session: Session) -> list[ResourceType]:
    if session.request.bundle is None:
        # With no template to go by: nearly every stack has something in Neutron.
        return [type for type in TYPES.common if type.service == "network"]
    try:
        resources, _ = survey_resources(expansion_of(session.request.bundle, session.stack, session.context()))
    except HearthError:
        # The plan says what is wrong with the template, if anything is.
        return list(TYPES.common)
    return [TYPES.by_name[name] for name in {each["type"] for each in resources} if name in TYPES.by_name]


def _families_in_use(session: Session) -> Iterator[ResourceType]:
    """Judged by the text, which costs no expansion. A template may name a type that it does not use."""
    files = session.request.bundle.files.values() if session.request.bundle else ()
    text = "\n".join(each for each in files if isinstance(each, str))
    for family in TYPES.families:
        if any(prefix in text for prefix in family.prefixes):
            yield from family.types


def _probe(session: Session) -> Found:
    """Only a service that the template uses is waited for."""

    def question(type: ResourceType) -> Callable[[Cloud], Found]:
        return lambda cloud: _marked(Context(session.stack.name, cloud, session.console.warn, TYPES), type)

    asked = _with_markers(session.cloud, [*TYPES.common, *_families_in_use(session)])
    answers = ask_briefly(session.cloud, {type: question(type) for type in asked if type.marker.probed})
    silent = {type.service: answer for type, answer in answers.items() if isinstance(answer, CloudError)}
    needed = {type.service for type in _types_in_use(session)} if silent else set()
    if "compute" in needed:
        # A server's ports are in no template.
        needed.add("network")
    for api in APIS:
        if (service := api.types[0]) in silent and service not in needed:
            session.console.warn(
                f"{api.title} could not be asked for objects of this stack, so the run goes on: {silent[service]}"
            )

    def final_answer(type: ResourceType) -> Found:
        if not isinstance(answer := answers[type], CloudError):
            return answer
        return _marked(session.context(), type) if type.service in needed else []

    return _each_once(side_by_side(final_answer, answers))


def refuse_if_state_is_lost(session: Session) -> None:
    # What a create of the stack's own made late is no sign of another state.
    late = {Marker(stack_label(session.stack.name), key) for key in session.stack.unanswered}
    found = [(type, body) for type, body in _probe(session) if marker_of(body) not in late]
    if found:
        listed = [f"{type.name} {body['id']}" for type, body in found[:_LISTED]]
        more = f" and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
        raise HearthError(
            f"The stack '{session.stack.name}' has no state in {session.ledger.store.location}, but objects in the "
            f"cloud carry its marker: {', '.join(listed)}{more}. Nothing was changed. Give the state_store that it "
            f"was made with, or restore its state. If that is lost for good, state: absent with lost_state: delete "
            f"removes the objects, and state: abandoned with lost_state: abandon leaves them unmarked."
        )


def refuse_if_heat_holds(session: Session) -> None:
    cloud, name = session.cloud, session.stack.name
    if not cloud.has("orchestration"):
        return
    # A slow Heat is waited for: nothing else shows that the name is taken.
    try:
        stacks = cloud.orchestration.get("/stacks", params={"name": name}, retries=False)["stacks"]
    except CloudError as error:
        session.console.warn(f"Heat could not be asked whether it holds a stack '{name}', so the run goes on: {error}")
        return
    # An admin's list holds every project's stacks.
    ours = [each for each in stacks if each.get("project", cloud.project_id) == cloud.project_id]
    if any(each["stack_name"] == name and each["stack_status"] != "DELETE_COMPLETE" for each in ours):
        raise HearthError(
            f"Heat holds a stack named '{name}' in this project, and nothing was changed. "
            f"Take it over with stack_adopt, or use another name."
        )


def refuse_if_taken(session: Session) -> None:
    if not session.stack.records and not session.stack.revision:
        side_by_side(lambda check: check(session), (refuse_if_state_is_lost, refuse_if_heat_holds))


def refuse_imports_from_heat(session: Session) -> None:
    """Heat would delete such an object with its stack."""
    stack, holdings = session.stack, Holdings(TYPES)
    known = {*stack.imported, *(record.id for record in stack.records.values() if not record.external)}
    new = {at: source.id for at, source in session.request.imports.items() if source.id and source.id not in known}
    if not (new and session.cloud.has("orchestration")):
        return
    try:
        add_heats(session.cloud, holdings)
    except CloudError as error:
        session.console.warn(f"Heat could not be asked whether it holds what is imported, so the run goes on: {error}")
    for address, id in new.items():
        if holder := holdings.holder("", id):
            raise HearthError(
                printable(f"Nothing was imported. {address} is {holder}. Take that stack over with stack_adopt.")
            )
