"""What a server's hosts can be grouped by: its metadata, tags, flavor, image and zone, without what is secret."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.context import Context
from ....model.credentials import looks_secret
from ....model.markers import unmarked
from ....model.resource import Resource
from ....model.schema import text_map
from ....values import Secret, has_secret, is_secret, reveal, secret_texts, taint


def read_servers(context: Context, ids: list[str]) -> dict[str, Body]:
    """Without those that Nova cannot tell of now: their records speak for them."""
    found: dict[str, Body] = {}
    try:
        context.cache.prefetch((context.servers, id) for id in ids)
    except HearthError as error:
        context.warn(f"Nova could not be asked for the servers' metadata, so the stack's record is given: {error}")
        return found
    for id in ids:
        try:
            found[id] = unmarked(context.cache.get(context.servers, id) or {})
        except HearthError:
            continue
    return found


def _given(resource: Resource, name: str) -> list[Any]:
    """The cloud may hold the value of an update that did not end."""
    return [each.get(name) for each in (resource.record.properties, *resource.record.attempted)]


def _metadata(resource: Resource, server: Body, hides: Callable[[str], bool]) -> dict[str, str]:
    given = _given(resource, "metadata")
    if any(isinstance(each, Secret) for each in given):
        return {}
    hidden = {str(key) for each in given for key, value in (each or {}).items() if has_secret(value)}
    held = server["metadata"] if server else text_map(resource.applied["metadata"] or {})
    return {
        key: value
        for key, value in held.items()
        if key not in hidden and not (hides(key) or hides(value) or looks_secret(value, key))
    }


def _tags(resource: Resource, server: Body, hides: Callable[[str], bool]) -> list[str]:
    held = server.get("tags") if server else resource.applied["tags"]
    hidden = secret_texts(_given(resource, "tags")) | {resource.context.tag}
    return sorted(tag for tag in held or () if tag not in hidden and not (hides(tag) or looks_secret(tag)))


def _image(resource: Resource, server: Body) -> Any:
    """As the template names it. A server on a volume has the image that Nova made the volume from, if any."""
    devices = resource.record.properties.get("block_device_mapping_v2")
    roots = [each.get("image") for each in reveal(devices) or () if each.get("boot_index") in (0, None)]
    id = (server.get("image") or {}).get("id") or resource.applied["image"] or next(filter(None, roots), None)
    id = resource.data.get("stands_for", {}).get(str(id), id)
    if id in secret_texts(devices):
        return None
    lookups = resource.record.lookups.items()
    return next((key.removeprefix("image:") for key, each in lookups if each == id and key.startswith("image:")), id)


def traits_of(resource: Resource, server: Body, secrets: set[str]) -> dict[str, Any]:
    """`server` is empty if it was not read. `secrets` are those of the whole stack."""

    def hides(text: str) -> bool:
        return is_secret(text) or has_secret(taint(text, secrets))

    def unless_hidden(name: str, value: Any) -> Any:
        return None if has_secret(_given(resource, name)) else value or None

    flavor = (server.get("flavor") or {}).get("original_name") or resource.data.get("flavor", {}).get("name")
    zone = server.get("OS-EXT-AZ:availability_zone") or resource.applied["availability_zone"]
    return {
        "metadata": _metadata(resource, server, hides),
        "tags": _tags(resource, server, hides),
        "flavor": unless_hidden("flavor", flavor),
        "image": unless_hidden("image", _image(resource, server)),
        "zone": unless_hidden("availability_zone", zone),
    }
