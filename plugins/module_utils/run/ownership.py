"""A name with no state may still be taken: by Heat, or by a stack whose state is somewhere else."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..cloud.catalog import APIS
from ..cloud.client import Cloud
from ..cloud.errors import CloudError, NotFound, Unsupported
from ..errors import HearthError
from ..plan.offline import survey_resources
from ..plan.planner import identity_of
from ..resources.base import ResourceType
from ..resources.collections import Body
from ..resources.markers import Marker, marker_of, stack_label
from ..resources.registry import ALL, BY_NAME, KIND_OF
from ..resources.volume_copies import doubtful
from ..resources.world import World
from ..template.expansion import Expansion
from ..threads import side_by_side
from .asking import ask_briefly
from .session import Session

Found = list[tuple[ResourceType, Body]]
_LISTED = 20


def _marked(world: World, type: ResourceType) -> Found:
    try:
        bodies = type.marked(world)
    except CloudError as error:
        # The cloud lacks the kind, or keeps it from this user.
        if isinstance(error, NotFound | Unsupported) or error.status == 403:
            return []
        raise
    ours = [body for body in bodies if (marker := marker_of(body)) and marker.label == world.label]
    copies = doubtful(world, ours) if type.kind == "volume" else {}
    for volume, backup in copies.items():
        world.warn(
            f"Volume {volume} carries the marker of a stack '{world.stack_name}', but may have got it from the backup "
            f"{backup}, so it is left alone. Remove its metadata key 'hearth' to end this warning."
        )
    return [(type, body) for body in ours if body["id"] not in copies]


def _each_once(lists: list[Found]) -> Found:
    return list({body["id"]: (type, body) for found in reversed(lists) for type, body in reversed(found)}.values())


def _types(cloud: Cloud, thorough: bool) -> list[ResourceType]:
    return [type for type in ALL if type.service and (type.telltale or thorough) and cloud.has(type.service)]


def marked_objects(world: World, *, thorough: bool = False) -> Found:
    return _each_once(side_by_side(partial(_marked, world), _types(world.cloud, thorough)))


def _services_in_use(session: Session) -> set[str | None]:
    if session.request.bundle is None:
        # With no template to go by: nearly every stack has something in Neutron.
        return {"network"}
    try:
        resources, _ = survey_resources(Expansion(session.request.bundle, identity_of(session.stack, session.world())))
    except HearthError:
        # The plan says what is wrong with the template, if anything is.
        return {type.service for type in ALL}
    services = {BY_NAME[each["type"]].service for each in resources if each["type"] in BY_NAME}
    # A server's ports are in no template.
    return services | {"network"} if "compute" in services else services


def _telltales(session: Session) -> Found:
    """Only a service that the template uses is waited for."""

    def question(type: ResourceType) -> Callable[[Cloud], Found]:
        return lambda cloud: _marked(World(session.stack.name, cloud, session.console.warn, KIND_OF), type)

    answers = ask_briefly(session.cloud, {type: question(type) for type in _types(session.cloud, thorough=False)})
    silent = {type.service: answer for type, answer in answers.items() if isinstance(answer, CloudError)}
    needed = _services_in_use(session) if silent else set()
    for api in APIS:
        if (service := api.types[0]) in silent and service not in needed:
            session.console.warn(
                f"{api.title} could not be asked for objects of this stack, so the run goes on: {silent[service]}"
            )

    def settled(type: ResourceType) -> Found:
        if not isinstance(answer := answers[type], CloudError):
            return answer
        return _marked(session.world(), type) if type.service in needed else []

    return _each_once(side_by_side(settled, answers))


def refuse_if_state_is_lost(session: Session) -> None:
    # What a create of the stack's own made late is no sign of another state.
    late = {Marker(stack_label(session.stack.name), key) for key in session.stack.unanswered}
    found = [(type, body) for type, body in _telltales(session) if marker_of(body) not in late]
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
