"""What a plan says because of the stack's snapshots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..plan.permits import Permit
from ..plan.steps import Plan
from .short_names import folded, listed


def snapshot_notes(plan: Plan, permits: list[Permit], groups: set[str]) -> Iterator[str]:
    pinned, warned = defaultdict(list), defaultdict(list)
    for permit in permits:
        names = permit.resource.context.pinned.get(str(permit.resource.record.id))
        if names and permit.act == "delete":
            pinned[listed([f"'{name}'" for name in names]), len(names)].append(permit.entry)
    for (snapshots, count), addresses in pinned.items():
        yield (
            f"The volumes that leave {listed(folded(addresses, groups))} stay in the cloud, unused, until the "
            f"{'snapshot' if count == 1 else 'snapshots'} {snapshots} {'is' if count == 1 else 'are'} deleted: "
            f"Cinder deletes no volume that has a snapshot."
        )
    for step in plan.acting():
        facet = step.type.restorable
        if facet and step.restore and (words := facet.warning(step.resource, step.restore)):
            warned[words].append(step.address)
    yield from (f"{listed(folded(addresses, groups))}: {words}." for words, addresses in warned.items())
