"""The project's stacks, by the objects that they hold."""

from __future__ import annotations

from ..cloud.client import Cloud
from ..errors import HearthError
from ..model.holdings import Holdings
from ..run.request import Access
from ..state.ledger import Ledger
from ..state.store import Store
from ..threads import side_by_side
from ..types.registry import TYPES
from .adopt import heat_api


def read_holdings(store: Store, access: Access, but: str | None = None) -> Holdings:
    holdings = Holdings(TYPES)
    for name in store.stack_names():
        if name == but:
            continue
        try:
            stack = Ledger(store.of(name), name, access.state_passphrase, access.previous_state_passphrase).load()
        except HearthError as error:
            holdings.add_unreadable(name, str(error))
        else:
            if stack:
                holdings.add(stack)
    return holdings


def add_heats(cloud: Cloud, holdings: Holdings) -> None:
    """Heat leaves no mark on its objects."""
    listed = cloud.orchestration.get("/stacks", params={"show_hidden": "true"})["stacks"]
    # An admin's list holds every project's stacks.
    ours = [each for each in listed if each.get("project", cloud.project_id) == cloud.project_id]
    stacks = [heat_api.HeatStack(each["stack_name"], each["id"]) for each in ours]
    for tree in filter(None, side_by_side(lambda stack: heat_api.read(cloud, stack), stacks, cloud.concurrency)):
        for address, resource in tree.resources.items():
            holdings.add_heats(tree.root.name, address, resource.id)
