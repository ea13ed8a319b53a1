"""Opens the gate for each of a plan's permits when its time has come."""

from __future__ import annotations

from collections.abc import Iterable

from ..cloud.gate import ACTS, Act, Gate
from ..model.resource import Resource
from ..plan.observing import fault
from ..plan.permits import Permit


class Gatekeeper:
    def __init__(self, gate: Gate, permits: list[Permit]) -> None:
        self._gate, self._permits = gate, permits
        self._awaiting_snapshot: set[str] = set()

    def _allow(self, acts: Iterable[Act], resource: Resource) -> None:
        self._gate.allow(acts, resource.type.locations(resource))

    def _open(self, permit: Permit) -> None:
        if permit.after_snapshot:
            self._awaiting_snapshot.add(permit.resource.record.key)
        else:
            self._allow([permit.act], permit.resource)

    def begin(self) -> None:
        """The permits of a run that is being undone end here."""
        self._gate.close()
        for permit in self._permits:
            if permit.early:
                self._open(permit)
            # What may be deleted may give up its links sooner, which can be undone. One in ERROR must stop for that.
            if permit.act == "delete" and not permit.along_with:
                self._allow(["detach", "stop"] if fault(permit.resource) else ["detach"], permit.resource)

    def committed(self) -> None:
        for permit in self._permits:
            self._open(permit)
            if permit.act == "delete" and not permit.along_with:
                self._allow(["stop"], permit.resource)

    def copied(self, resource: Resource) -> None:
        if resource.record.key in self._awaiting_snapshot:
            self._allow(["delete"], resource)

    def forfeit(self, resource: Resource) -> None:
        """Nothing that the plan found can be lost with it: it is newer, or the cloud is deleting it already."""
        self._allow(ACTS, resource)
