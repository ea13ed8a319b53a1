"""Files that Nova puts on a server. Its API takes them only up to microversion 2.56, which every Nova still speaks."""

from __future__ import annotations

import base64
from typing import Any

from ....cloud.endpoint import Body
from ....model.resource import Resource
from ....model.schema import Invalid, Properties
from ....values import Unknown, is_known, reveal

LAST_VERSION = "2.56"


def checked_files(files: Any) -> Any:
    plain = reveal(files)
    if isinstance(plain, dict) and not all(isinstance(text, str | Unknown) for text in plain.values()):
        raise Invalid("property personality must give each path a text", "personality")
    return files if plain else None


def file_request(given: Properties) -> Body:
    """What the files add to a boot or a rebuild."""
    texts = (given["personality"] or {}).items()
    files = [{"path": path, "contents": base64.b64encode(text.encode()).decode()} for path, text in texts]
    return {"personality": files} if files else {}


def version_for_files(resource: Resource) -> str | None:
    is_newer = resource.properties["personality"] and resource.cloud.compute.supports(LAST_VERSION)
    return LAST_VERSION if is_newer else None


def vet_files(resource: Resource) -> None:
    if resource.record.id or not isinstance(files := resource.properties["personality"], dict):
        return
    compute, version = resource.cloud.compute, version_for_files(resource)
    limits = resource.context.shared(vet_files, dict[str, int])
    if not limits:
        limits.update(compute.get("/limits", version=version)["limits"]["absolute"])
    if 0 <= (most := limits["maxPersonality"]) < len(files):
        raise Invalid(f"personality has {len(files)} files, and the cloud allows {most}. Use user_data", "personality")
    known = {path: text for path, text in files.items() if is_known(text)}
    for file in file_request({"personality": known}).get("personality", ()):
        if 0 <= (most := limits["maxPersonalitySize"]) < len(file["contents"]):
            message = f"{file['path']} in personality passes the cloud's limit of {most} bytes in base64. Use user_data"
            raise Invalid(message, "personality")
