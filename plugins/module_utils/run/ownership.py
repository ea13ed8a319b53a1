"""A name with no state may still be taken: by Heat, or by a stack whose state is somewhere else."""

from __future__ import annotations

from ..cloud.errors import CloudError, NotFound, Unsupported
from ..errors import HearthError
from ..resources.base import ResourceType
from ..resources.collections import Body
from ..resources.markers import marker_of
from ..resources.registry import ALL
from ..resources.world import World
from ..threads import side_by_side
from .session import Session

_LISTED = 20


def marked_objects(world: World, *, thorough: bool = False) -> list[tuple[ResourceType, Body]]:
    def look(type: ResourceType) -> list[Body]:
        try:
            return type.marked(world)
        except CloudError as error:
            # The cloud lacks the kind, or keeps it from this user.
            if isinstance(error, NotFound | Unsupported) or error.status == 403:
                return []
            raise

    types = [type for type in ALL if type.service and (type.telltale or thorough) and world.cloud.has(type.service)]
    found = [(type, body) for type, bodies in zip(types, side_by_side(look, types), strict=True) for body in bodies]
    ours = ((type, body) for type, body in found if (marker := marker_of(body)) and marker.label == world.label)
    return list({body["id"]: (type, body) for type, body in reversed(list(ours))}.values())


def refuse_if_state_is_lost(session: Session) -> None:
    found = marked_objects(session.world())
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
