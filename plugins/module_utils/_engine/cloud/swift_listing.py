"""Lists in Swift: the objects of a container, or the containers of the account."""

from __future__ import annotations

from collections.abc import Iterator

from .call_errors import NotFound
from .endpoint import Body
from .service import Service

PAGE = 1000


def list_entries(swift: Service, path: str, prefix: str = "", limit: int | None = None) -> Iterator[Body]:
    """Raises NotFound if the container is gone. A `limit` spares the call that finds the last one empty."""
    params: Body = {"format": "json", "prefix": prefix, "marker": ""} | ({"limit": limit} if limit else {})
    while (page := swift.get(path, params=params)) and page[-1]["name"] != params["marker"]:
        yield from page
        if limit and len(page) < limit:
            return
        params["marker"] = page[-1]["name"]


def list_names(swift: Service, path: str, prefix: str = "", limit: int | None = None) -> list[str]:
    """A container that is gone has none. With no path, these are the project's own containers.

    Only this list tells which those are: on Ceph, all projects may share one namespace.
    """
    try:
        names = (entry["name"] for entry in list_entries(swift, path, prefix, limit))
        return [name for name in names if name.startswith(prefix)]
    except NotFound:
        return []
