"""Cinder takes one attach or detach of a shared volume at a time: meanwhile it is `reserved` or `detaching` for all."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import TypeVar

from ...cloud.call_errors import CloudError
from ...model.context import Context
from .volume import wait_until_resting

T = TypeVar("T")


def is_shared(context: Context, volume: object) -> bool:
    return isinstance(volume, str) and bool((context.cache.get(context.volumes, volume) or {}).get("multiattach"))


def when_volumes_are_idle(context: Context, volumes: Iterable[str], call: Callable[[], T]) -> T:
    """Makes a call to Nova that attaches or detaches the volumes, once the shared ones among them are at rest."""
    shared = sorted(volume for volume in volumes if is_shared(context, volume))
    if not shared:
        return call()
    with ExitStack() as locks:
        for volume in shared:
            locks.enter_context(context.lock(("shared volume", volume)))
        for _ in context.waiter.rounds(f"a turn at volume {', '.join(shared)}", context.cloud.pace.outage):
            for volume in shared:
                wait_until_resting(context, volume)
            try:
                return call()
            except CloudError as error:
                # Someone outside the run came between the look and the call.
                if error.status != 400 or "status must be" not in error.words:
                    raise
                refusal = error
    raise refusal
