"""Clears the way for a step: followers stand back, predecessors stop, links are cut, and holders let go of claims."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError
from ..model.facets import Claim, use_of
from ..model.link_index import Link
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
        self._links = writer.context.outlook.links
        self._keepers = {step.resource.record.key: step for step in plan.steps.values()}
        self._cut: set[Link] = set()
        self._given_up: dict[str, set[Claim]] = {}
        """By key, what a server let go of when it made way."""

    def clear(self, step: Step, resource: Resource, displaced: list[Resource], disturbing: bool = True) -> None:
        for follower in step.followers if disturbing else ():
            if disturbs(step, follower):
                self.stand_back((follower.previous or follower.resource).record.key)
        for seen in (self.plan.observed.get(record.key) for record in resource.siblings):
            if seen and seen.live is not None and seen.type.health.is_leaving(seen) and not seen.record.external:
                self._see_out(seen.record.key)
        if step.restores_in_place:
            self._halt(step)
        for link in step.in_the_way:
            self._cut_link(link)
        for holder in displaced:
            if not holder.record.external:
                self._displace(holder, resource, set(), makes_way=holder.type is resource.type)
        for holder, claims in self._claims.in_the_way(resource):
            self._displace(holder, resource, claims)

    def _halt(self, step: Step) -> None:
        with self.writer.holding(step.resource.record.key) as held:
            if held is not None and held.type.restorable:
                self.writer.touch(held)
                held.type.restorable.halt(held)
        for link in self._claims.cut_for_restore(step):
            self.delete_early(link.record.key)

    def _cut_leaning(self, key: str) -> None:
        for link in self.plan.leaning.get(key, ()):
            self._cut_link(link)

    def _cut_link(self, link: Link) -> None:
        """Once in a run: after that, the link is there only because its own step has brought it back."""
        holders = self._links.holders[link]
        with self.writer.context.lock(("link", link)):
            if link in self._cut:
                return
            # An undo restores a link only for a record that knows it was cut.
            for holder in holders if len(holders) > 1 else ():
                with self.writer.holding(holder.record.key) as held:
                    if held is not None:
                        self._touch_for(held, link)
            for holder in holders:
                if holder.type.links.stands_back_by_deleting:
                    self.delete_early(holder.record.key)
                else:
                    self._take_from(holder.record.key, link)
            self._cut.add(link)

    def _touch_for(self, held: Resource, link: Link) -> None:
        """One that stays and has handed the link on has no step left that would end the change."""
        phase = held.record.phase
        self.writer.touch(held)
        if held.record.key in self._keepers and held.record.address not in self._links.declared.get(link, ()):
            held.record.phase = phase
            self.writer.note(held)

    def _take_from(self, key: str, link: Link) -> None:
        self._cut_leaning(key)
        with self.writer.holding(key) as held:
            if held is not None:
                self._touch_for(held, link)
                held.type.links.cut(held, {link})
                self.writer.note(held)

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
                    self._given_up[held.record.key] = held.type.machine.make_way(held)

    def _let_go(self, key: str, claims: set[Claim]) -> None:
        for link in self._keepers[key].in_the_way if key in self._keepers else self.plan.leaning.get(key, ()):
            self._cut_link(link)
        if claims <= self._given_up.get(key, set()):
            return
        with self.writer.holding(key) as held:
            claims = claims.intersection(held.type.claims.holds(held)) if held else set()
            if held is not None and claims and self._claims.lets_go_by_deleting(held, claims):
                self.delete_early(key)
            elif held is not None and claims:
                self.writer.touch(held)
                held.type.claims.release(held, claims)
                self.writer.note(held)

    def delete_early(self, key: str) -> None:
        self._cut_leaning(key)
        seen = self.plan.observed.get(key)
        along = self._touch_along(seen) if seen and seen.type.links.is_link else []
        with self.writer.holding(key) as held:
            if held is None:
                return
            self.writer.touch(held)
            if held.type.moves or held.type.links.is_link:
                held.record.deletion_policy = "Delete"
            self.writer.remove(held, must_go=True)
            held.record.phase = "gone"
            self.writer.note(held)
        for record in filter(None, map(self.writer.recorder.get, along)):
            self.writer.recorder.put(replace(record, phase="gone"))

    def _touch_along(self, link: Resource) -> list[str]:
        """The stack's objects that the cloud deletes with the link. An undo must know that the run took them."""
        found = []
        for record in (link.index.find(*id) for id in link.type.cascade.takes_along(link)):
            if record is not None and not record.external:
                with self.writer.holding(record.key) as held:
                    if held is not None:
                        self.writer.touch(held)
                        found.append(record.key)
        return found
