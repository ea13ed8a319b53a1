"""Cinder takes one attach or detach of a shared volume at a time: meanwhile it is `reserved` or `detaching` for all."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import TypeVar

from ..cloud.errors import CloudError
from .volumes import wait_until_resting
from .world import World

T = TypeVar("T")


def is_shared(world: World, volume: object) -> bool:
    return isinstance(volume, str) and bool((world.get(world.volumes, volume) or {}).get("multiattach"))


def in_turn(world: World, volumes: Iterable[str], call: Callable[[], T]) -> T:
    """Makes a call to Nova that attaches or detaches the volumes, once the shared ones among them are at rest."""
    shared = sorted(volume for volume in volumes if is_shared(world, volume))
    if not shared:
        return call()
    with ExitStack() as turns:
        for volume in shared:
            turns.enter_context(world.turn(("shared volume", volume)))
        for _ in world.rounds(f"a turn at volume {', '.join(shared)}", world.cloud.pace.outage):
            for volume in shared:
                wait_until_resting(world, volume)
            try:
                return call()
            except CloudError as error:
                # Someone outside the run came between the look and the call.
                if error.status != 400 or "status must be" not in error.words:
                    raise
                refusal = error
    raise refusal
