"""The account's key for temporary URLs, for a store that checks no other. It is shared, so it is never changed.

A key that is there is used. Otherwise the second slot is filled, since Heat fills the first without asking.

No call sets a key only if there is none, so runs that race must agree on one value. Each puts a proposal on its own
container, and then reads the others'. It sets the key only if none differs, and does not change its proposal after
that. Of two that set the key, the later reader has seen the other's proposal, so both write the same, however late.
"""

from __future__ import annotations

import secrets
from contextlib import suppress

from ....cloud.call_errors import CloudError, NotFound, is_refusal
from ....cloud.client import Cloud
from ....cloud.swift_listing import list_names
from ....model.context import Context
from ....threads import side_by_side
from .senders import CONTAINER_PREFIX, HANDLE_ID

_FIRST, _SECOND = "X-Account-Meta-Temp-URL-Key", "X-Account-Meta-Temp-URL-Key-2"
_PROPOSAL = "X-Container-Meta-Hearth-Proposal"


def held_keys(cloud: Cloud) -> list[str]:
    # Swift reads header values as UTF-8, and HTTP libraries as Latin-1.
    return [key.encode("latin-1").decode(errors="replace") for key in _headers(cloud, "", _SECOND, _FIRST)]


def held_key(cloud: Cloud) -> str | None:
    return next(iter(held_keys(cloud)), None)


def account_key(context: Context, container: str) -> str | None:
    """None if there is none, and this user cannot set one."""
    with context.lock(account_key):
        try:
            return held_key(context.cloud) or _agree(context, container)
        except CloudError as error:
            if is_refusal(error):
                return None
            raise


def _agree(context: Context, container: str) -> str | None:
    cloud, proposal = context.cloud, secrets.token_hex(32)
    for _ in context.waiter.rounds("other runs to agree on the account's key", cloud.pace.lease):
        _post(cloud, container, _PROPOSAL, proposal)
        differing = _proposals(cloud) - {proposal}
        # Read last, since a run takes its proposal away once the key is set.
        key = held_key(cloud)
        if key or not differing:
            if not key:
                _post(cloud, "", _SECOND, proposal)
            _post(cloud, container, _PROPOSAL, "")
            return key or held_key(cloud)
        # By chance, so that two runs do not swap for ever, and a dead run's proposal is taken up.
        proposal = secrets.choice([proposal, *differing])
    return None


def _proposals(cloud: Cloud) -> set[str]:
    names = filter(HANDLE_ID.fullmatch, list_names(cloud.object_store, "", CONTAINER_PREFIX))
    return set().union(*side_by_side(lambda name: _headers(cloud, name, _PROPOSAL), names, cloud.concurrency))


def _headers(cloud: Cloud, container: str, *names: str) -> list[str]:
    with suppress(NotFound):
        headers = cloud.object_store.request("HEAD", container, headers={"X-Newest": "true"}).headers
        return list(filter(None, map(headers.get, names)))
    return []


def _post(cloud: Cloud, container: str, name: str, value: str) -> None:
    cloud.object_store.request("POST", container, headers={name: value}, repeatable=True)
