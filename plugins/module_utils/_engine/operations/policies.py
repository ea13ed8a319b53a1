"""What a scaling policy asks of its group."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from typing import cast

from ..errors import HearthError
from ..model.facets import ScalesGroup
from ..plan.goal import Resize
from ..run.session import Session
from ..state.records import GroupState, Record, Revision
from ..values import reveal


def policies_of(session: Session, records: Iterable[Record]) -> dict[str, Record]:
    """By address."""
    current = (each for each in records if not each.retired)
    return {each.address: each for each in current if isinstance(session.types.named(each.type), ScalesGroup)}


def group_of(policy: Record, revision: Revision) -> str:
    id = reveal(policy.properties["auto_scaling_group_id"])
    if not (found := [name for name, group in revision.groups.items() if group.id == id]):
        raise HearthError(f"The auto_scaling_group_id of {policy.address} is no group of this stack.")
    return found[0]


def why_resting(policy: Record, name: str, group: GroupState) -> str | None:
    after_scale = (group.scaled_at or 0) + max(reveal(policy.properties["cooldown"]) or 0, group.cooldown)
    left = max(after_scale, (group.deployed_at or 0) + group.cooldown) - time.time()
    return f"{name} is in its cooldown for another {math.ceil(left)} s" if left > 0 else None


def size_asked(session: Session, policy: Record, group: GroupState) -> int:
    """Before the group's limits."""
    return cast(ScalesGroup, session.types.named(policy.type)).adjusted(reveal(policy.properties), len(group.members))


def resize_by(session: Session, policy: Record, name: str, group: GroupState) -> Resize:
    size, (least, most) = size_asked(session, policy, group), group.limits or (0, None)
    return Resize(name, max(least or 0, size if most is None else min(size, most)), at=time.time())
