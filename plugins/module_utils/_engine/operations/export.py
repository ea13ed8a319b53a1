"""The module stack_export. It writes nothing, and takes no lock."""

from __future__ import annotations

from collections.abc import Collection

from ..cloud.call_errors import CloudError
from ..cloud.client import Cloud
from ..model.context import Context
from ..model.holdings import Holdings
from ..run.request import Access, Console
from ..types.exporter import Export, export_objects
from ..types.registry import TYPES
from .holders import add_heats, read_holdings
from .opening import reach


def _add_heats(cloud: Cloud, holdings: Holdings, console: Console) -> None:
    """If Heat is down the export fails, or it would offer Heat's objects to a second owner."""
    try:
        add_heats(cloud, holdings)
    except CloudError as error:
        if error.status != 403:
            raise
        console.warn(f"Heat does not tell this user its stacks, so the export may hold objects of theirs: {error}")


def export(access: Access, console: Console, ids: Collection[str] | None) -> Export:
    with reach(access, console) as (cloud, store):
        holdings = read_holdings(store, access)
        for name, reason in holdings.unreadable.items():
            console.warn(f"The objects of the stack '{name}' are known by their markers alone: {reason}")
        if cloud.has("orchestration"):
            _add_heats(cloud, holdings, console)
        context = Context("", cloud, console.warn, TYPES)
        return export_objects(context, holdings, store.location, None if ids is None else set(ids))
