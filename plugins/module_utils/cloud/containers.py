"""Which containers are the project's own. On Ceph, all projects may share one namespace, so a HEAD does not tell."""

from __future__ import annotations

from .service import Service


def own_containers(swift: Service, prefix: str) -> list[str]:
    names: list[str] = []
    while True:
        params = {"format": "json", "prefix": prefix, "marker": names[-1] if names else ""}
        page = [entry["name"] for entry in swift.find("", params=params) or []]
        if not page or page[-1] in names:
            return [name for name in names if name.startswith(prefix)]
        names += page
