"""One server's container in Swift: the document that its agent polls, and the agent's replies."""

from __future__ import annotations

import json
import secrets
from contextlib import suppress
from typing import Any

from ....cloud.call_errors import CloudError, NotFound
from ....cloud.endpoint import Body
from ....cloud.gate import location
from ....errors import HearthError
from ....model.context import Context
from ....model.resource import Resource
from ....values import Secret, reveal
from ..signals.account_key import held_key
from ..signals.mailbox import Mailbox
from ..signals.senders import CONTAINER_PREFIX
from ..signals.temporary_urls import Signer, features_of, is_refused, working_signers
from .answers import MOST_REPLY_BYTES

_DOCUMENT = "document"
_NEWEST = {"X-Newest": "true"}
OWNER = "hearth_deployment"
"""The key of an entry that holds its deployment's id. Agents pass over it."""


def _remove(context: Context, container: str) -> None:
    # It is no record of its own, and goes with the object that it was made for.
    context.cloud.gate.allow(["delete"], [location("object-store", container)])
    for _ in context.waiter.rounds(f"the container {container} to empty"):
        if Mailbox(context.cloud, container).remove():
            return


def _open(context: Context, container: str, key: str) -> None:
    context.cloud.object_store.request("PUT", f"/{container}", headers={"X-Container-Meta-Temp-URL-Key": key})


def _way_to_sign(context: Context) -> Body | None:
    """Swift says what it accepts. Any other store is tried, once in a run, on a container that is then removed."""
    features = features_of(context)
    if features is None or features.checks_container_keys:
        return {"digest": features.digests[0], "whole_path": False} if features else None
    with context.lock(_way_to_sign):
        found: list[Body | None] = context.shared(_way_to_sign, list)
        if not found:
            container, key = f"{CONTAINER_PREFIX}{context.label}-000000", secrets.token_hex(32)
            _open(context, container, key)
            try:
                signer = working_signers(context, container, key)[0]
            finally:
                _remove(context, container)
            way = {"digest": signer.digest, "whole_path": signer.whole_path} if signer else None
            found.append(way | {"account_key": signer.key != key} if way and signer else None)
        return found[0]


def reserve_document(resource: Resource) -> Body | None:
    """The notes for a new `AgentDocument`; None where no temporary URL works."""
    if (way := _way_to_sign(resource.context)) is None:
        return None
    container = f"hearth-deployments-{resource.context.label}-{resource.record.key}"
    notes = way | {"container": container, "key": Secret(secrets.token_hex(32))}
    return notes | {"url": Secret(AgentDocument(resource.context, notes).url_of(_DOCUMENT, "GET"))}


def collector_settings(url: Any) -> Body:
    """Heat adds `ec2`, which only asks the metadata address for what no deployment needs."""
    return {"collectors": ["request", "local"], "request": {"metadata_url": url}}


def empty_document(url: str) -> Body:
    return {"deployments": [], "os-collect-config": collector_settings(url)}


class AgentDocument:
    def __init__(self, context: Context, notes: Body) -> None:
        self._context, self._notes, self._swift = context, reveal(notes), context.cloud.object_store
        self._container: str = notes["container"]

    def url_of(self, name: str, method: str) -> str:
        notes = self._notes
        key = held_key(self._context.cloud) or "" if notes.get("account_key") else notes["key"]
        return Signer(key, notes["digest"], notes["whole_path"]).url(self._swift, self._container, name, method)

    def entries(self) -> list[Body] | None:
        """None if there is no document."""
        try:
            content = self._swift.request("GET", f"/{self._container}/{_DOCUMENT}", headers=_NEWEST).content
        except NotFound:
            return None
        try:
            return [entry for entry in json.loads(content)["deployments"] if OWNER in entry]
        except (ValueError, LookupError, TypeError):
            return []

    def write(self, entries: list[Body]) -> None:
        _open(self._context, self._container, self._notes["key"])
        listed = sorted(entries, key=lambda entry: entry["name"])
        text = json.dumps(empty_document(self._notes["url"]) | {"deployments": listed})
        headers = {"Content-Type": "application/json"}
        self._swift.request("PUT", f"/{self._container}/{_DOCUMENT}", data=text.encode(), headers=headers)

    def publish(self, owner: str, entry: Body | None) -> None:
        """Puts the entry in the place of that deployment's last one."""
        with self._context.lock(self._container):
            before = self.entries() or []
            others = [each for each in before if each[OWNER] != owner]
            if entry or others != before:
                self.write([*others, entry | {OWNER: owner}] if entry else others)

    def check_readable(self) -> None:
        features, cloud = features_of(self._context), self._context.cloud
        # A replica of the container may not have its key yet.
        for _ in self._context.waiter.rounds("a key", cloud.pace.lost_reply):
            if not (features and features.allows_head and is_refused(cloud, self._notes["url"])):
                return
        raise HearthError(
            "the object store refuses the temporary URL that the server's agent polls, so its key has changed. "
            "Replace the server, or use deployments: ssh"
        )

    def reply_url(self, id: str) -> str:
        return self.url_of(f"reply-{id}", "PUT")

    def reply(self, id: str) -> bytes | None:
        """Of one that is too large, only enough to show that."""
        headers = _NEWEST | {"Range": f"bytes=0-{MOST_REPLY_BYTES}"}
        try:
            return self._swift.request("GET", f"/{self._container}/reply-{id}", headers=headers).content
        except NotFound:
            return None
        except CloudError as error:
            if error.status == 416:
                return b""
            raise

    def discard_reply(self, id: str) -> None:
        path = f"/{self._container}/reply-{id}"
        self._context.cloud.gate.allow(["delete"], [location("object-store", path)])
        with suppress(NotFound):
            self._swift.request("DELETE", path)

    def remove(self) -> None:
        _remove(self._context, self._container)
