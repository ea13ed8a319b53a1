"""What a server does for its agent. The seed is no property, so it never makes a server differ from its template."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import contextmanager

from ....cloud.call_errors import CloudError, is_refusal
from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.resource import Resource
from ....values import is_known, reveal
from ..signals.temporary_urls import features_of
from .agent_document import AgentDocument, collector_settings, empty_document, reserve_document
from .cfn_tools import with_cfn_tools
from .seed import with_seed

NO_URLS = "this cloud offers this user no Swift temporary URLs, by which agents get their deployments"
_LONGEST_USER_DATA = 65535
_URL_BEYOND_ENDPOINT = 330


def _seeded(server: Resource, url: str) -> str:
    """Raises ValueError."""
    section, seed = server.properties["seed_section"] or {}, empty_document(url)
    if isinstance(own := section.get("os-collect-config"), dict) and is_known(own):
        seed["os-collect-config"] = own | seed["os-collect-config"]
    text = with_seed(server.properties["user_data"], (section if is_known(section) else {}) | seed)
    if len(base64.b64encode(text.encode(errors="surrogateescape"))) > _LONGEST_USER_DATA:
        raise ValueError(f"with the agent's seed, its user_data would pass Nova's limit of {_LONGEST_USER_DATA} bytes")
    return text


def why_no_seed(server: Resource) -> str | None:
    """Of a server that is yet to be booted."""
    given = server.properties
    if given["user_data_format"] in ("RAW", "HEAT_CFNTOOLS"):
        return "its user_data_format is not SOFTWARE_CONFIG"
    if not features_of(server.context):
        return NO_URLS
    try:
        if isinstance(given["user_data"], str):
            _seeded(server, server.cloud.object_store.url + "x" * _URL_BEYOND_ENDPOINT)
    except ValueError as error:
        return str(error)
    return None


def document_of(server: Resource) -> AgentDocument | None:
    return AgentDocument(server.context, server.data["agent"]) if "agent" in server.data else None


def has_own_document(server: Resource) -> bool:
    """A twin has the notes of the server that it doubles, and either that note or a numbered key."""
    return "agent" in server.data and "twin_of" not in server.data and "-" not in server.record.key


@contextmanager
def _optional(server: Resource, loss: str = "can take no software deployment by its agent") -> Iterator[None]:
    """A server with no deployment needs no Swift, and a deployment writes the document again."""
    try:
        yield
    except CloudError as error:
        if not is_refusal(error) and error.status not in (400, 409, 413):
            raise
        server.context.warn(f"{server.record.address} {loss}: {error}")


def reserve_seed(server: Resource) -> None:
    server.data.pop("agent", None)
    # With SSH, an image that has an agent would do the work twice.
    if server.context.deployments == "agent" and not why_no_seed(server):
        with _optional(server):
            if notes := reserve_document(server):
                server.data["agent"] = notes


def user_data_of(server: Resource) -> str:
    """As the guest gets it."""
    try:
        return (
            _seeded(server, reveal(server.data["agent"]["url"]))
            if "agent" in server.data
            else with_cfn_tools(server.properties)
        )
    except ValueError as error:
        raise HearthError(str(error)) from None


def open_document(server: Resource) -> None:
    """Only once the server's id is known: a create that was never carried out then leaves nothing."""
    if document := document_of(server):
        with _optional(server):
            document.write([])


def remove_document(server: Resource) -> None:
    if has_own_document(server):
        with _optional(server, f"may have left the container {server.data['agent']['container']}"):
            AgentDocument(server.context, server.data["agent"]).remove()


@contextmanager
def with_new_disk(server: Resource) -> Iterator[None]:
    """Around a rebuild. The new agent would run all that is listed, whatever the template's order."""
    document = document_of(server)
    entries = document.entries() if document else None
    if document and entries:
        document.write([])
    try:
        yield
    except CloudError as error:
        if document and entries and 400 <= error.status < 500:
            document.write(entries)
        raise


def agent_settings(server: Resource) -> Body:
    """The attribute `os_collect_config`."""
    return collector_settings(server.data["agent"]["url"]) if "agent" in server.data else {}
