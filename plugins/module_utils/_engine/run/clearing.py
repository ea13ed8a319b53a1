"""Clears the way for a step: followers stand back, predecessors stop, and holders let go of their claims."""

from __future__ import annotations

from ..errors import HearthError
from ..model.facets import Claim, use_of
from ..model.resource import Resource
from ..plan.claims import Claims
from ..plan.followers import disturbs
from ..plan.steps import Plan, Step
from .writing import Writer


class Clearer:
    def __init__(self, plan: Plan, writer: Writer) -> None:
        self.plan, self.writer = plan, writer
        self._claims = Claims(plan)
        self._stood_back: set[str] = set()

    def clear(self, step: Step, resource: Resource, displaced: list[Resource], disturbing: bool = True) -> None:
        for follower in step.followers if disturbing else ():
            if disturbs(step, follower):
                self.stand_back((follower.previous or follower.resource).record.key)
        for seen in (self.plan.observed.get(record.key) for record in resource.siblings):
            if seen and seen.live is not None and seen.type.health.is_leaving(seen) and not seen.record.external:
                self._see_out(seen.record.key)
        for holder in displaced:
            if not holder.record.external:
                self._displace(holder, resource, set(), makes_way=holder.type is resource.type)
        for holder, claims in self._claims.in_the_way(resource):
            self._displace(holder, resource, claims)

    def _see_out(self, key: str) -> None:
        """The plan takes one that is being deleted for gone, but it keeps what it holds until the end."""
        with self.writer.holding(key) as held:
            if held is not None and held.type.health.is_leaving(held):
                self.writer.remove(held)

    def stand_back(self, key: str) -> None:
        with self.writer.holding(key) as held:
            if held is not None and held.type.follower and key not in self._stood_back:
                self._stood_back.add(key)
                self.writer.touch(held)
                held.saved["followed"] = True
                held.save()
                held.type.follower.stand_back(held)
                self.writer.note(held)

    def _displace(self, holder: Resource, successor: Resource, claims: set[Claim], makes_way: bool = False) -> None:
        reason = self._claims.why_deleted_first(holder, successor, claims)
        if reason and holder.record.key not in self.plan.early and not holder.type.moves:
            raise HearthError(f"{holder.record.address} would have to be deleted first, which the plan did not show")
        stops = makes_way and holder.type.machine is not None
        if reason or stops:
            for user in self._claims.users(holder):
                self._let_go(user.record.key, {use_of(*holder.object_id)})
        if reason:
            self.delete_early(holder.record.key)
        elif claims:
            self._let_go(holder.record.key, claims)
        elif stops:
            with self.writer.holding(holder.record.key) as held:
                if held is not None and held.type.machine:
                    self.writer.touch(held)
                    held.type.machine.make_way(held)

    def _let_go(self, key: str, claims: set[Claim]) -> None:
        with self.writer.holding(key) as held:
            claims = claims.intersection(held.type.claims.holds(held)) if held else set()
            if held is not None and claims and held.type.claims.releases_by_deleting(claims):
                self.delete_early(key)
            elif held is not None and claims:
                self.writer.touch(held)
                held.type.claims.release(held, claims)
                self.writer.note(held)

    def delete_early(self, key: str) -> None:
        with self.writer.holding(key) as held:
            if held is None:
                return
            self.writer.touch(held)
            if held.type.moves:
                held.record.deletion_policy = "Delete"
            self.writer.remove(held, must_go=True)
            held.record.phase = "gone"
            self.writer.note(held)
