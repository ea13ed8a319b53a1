"""Lists in Swift: the objects of a container, or the containers of the account."""

from __future__ import annotations

from collections.abc import Iterator

from .call_errors import NotFound
from .endpoint import Body
from .service import Service

PAGE = 1000


def list_entries(swift: Service, path: str, prefix: str = "") -> Iterator[Body]:
    """It reads a page only when that is needed. Raises NotFound if the container is gone."""
    marker = ""
    while True:
        page = swift.get(path, params={"format": "json", "prefix": prefix, "limit": PAGE, "marker": marker}) or []
        yield from page
        if len(page) < PAGE or page[-1]["name"] == marker:
            return
        marker = page[-1]["name"]


def list_names(swift: Service, path: str, prefix: str = "") -> list[str]:
    """A container that is gone has none. With no path, these are the project's own containers.

    Only this list tells which those are: on Ceph, all projects may share one namespace.
    """
    try:
        return [entry["name"] for entry in list_entries(swift, path, prefix) if entry["name"].startswith(prefix)]
    except NotFound:
        return []
