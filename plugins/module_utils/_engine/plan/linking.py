"""Which links are handed on, which stand back for a step, and which steps bring them back.

A link is cut for good only if nothing in the goal declares it. One that is in the way of a write is cut first, after
all that leans on it, and the step that declares it comes after that write. An undo is a plan like any other, so it
finds the mirror order by the same rules.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..model.context import Outlook
from ..model.link_index import Link
from ..model.resource import Resource
from ..model.schema import Invalid
from .observing import exists
from .steps import Plan, Step, is_retained


@dataclass(frozen=True)
class Returns:
    """What the next pass must plan for the links that stand back, each with the reason."""

    remade: dict[str, str] = field(default_factory=dict)
    """By record key."""
    steps: dict[str, str] = field(default_factory=dict)
    """By address."""

    def __or__(self, other: Returns) -> Returns:
        return Returns(other.remade | self.remade, other.steps | self.steps)


def holders_of(resources: Iterable[Resource]) -> dict[Link, list[Resource]]:
    found = defaultdict(list)
    for resource in resources:
        if resource.live is not None and exists(resource) and not resource.record.external:
            for link in resource.type.links.held_links(resource):
                found[link].append(resource)
    return dict(found)


def declarers_of(resources: Iterable[Resource]) -> dict[Link, list[str]]:
    found = defaultdict(list)
    for resource in resources:
        if not (resource.record.external or resource.context.offline):
            for link in resource.type.links.declared_links(resource):
                found[link].append(resource.record.address)
    return dict(found)


def handed_on(plan: Plan, outlook: Outlook) -> frozenset[Link]:
    """Ends a pass: fills in what the goal declares."""
    links = outlook.links
    links.declared = declarers_of(step.resource for step in plan.steps.values() if step.action or not step.missing)
    return frozenset(
        link
        for link, holders in links.holders.items()
        for address in links.declared.get(link, ())
        if any(holder.record.key != plan.steps[address].resource.record.key for holder in holders)
    )


class LinkPlanner:
    """Comes after the claims, which decide what is deleted early."""

    def __init__(self, plan: Plan, outlook: Outlook) -> None:
        self._plan, self._links = plan, outlook.links
        self._keepers = {step.resource.record.key: step for step in plan.steps.values()}
        self._objects = {each.object_id: each for each in plan.observed.values() if exists(each)}
        self._causes: defaultdict[Link, list[Step]] = defaultdict(list)
        self._leaning: dict[str, Mapping[Link, str]] = {}
        self.returns = Returns()
        self.mistakes: list[tuple[Step, Invalid]] = []

    def foresee(self) -> None:
        plan, links = self._plan, self._links
        links.going = {
            link
            for link, holders in links.holders.items()
            if link not in links.declared and any(map(self._lets_go, holders))
        }
        for key, steps in list(plan.gives_way_to.items()):
            for step in steps if key in plan.early or key not in self._keepers else ():
                self._give_way(plan.observed[key], step)
        for step in plan.acting():
            if not step.resource.record.external:
                self._clear(step.in_the_way, step.type.links.links_in_the_way(step.resource), step)
        for link in sorted(links.going, key=str) if plan.steps else ():
            self._cut_sooner(link)
        for link, causes in self._causes.items():
            self._bring_back(link, causes)
        for resource in plan.leaving():
            self._see_off(resource)

    def _lets_go(self, holder: Resource) -> bool:
        key = holder.record.key
        if key in self._keepers:
            return self._keepers[key].action is not None
        return key in self._plan.early or not (is_retained(holder) or key in self._plan.spared)

    def _refuse(self, step: Step, words: str) -> None:
        """An undo tries all the same, and tells what the cloud refused."""
        if not self._plan.goal.undoing and not any(each is step for each, _ in self.mistakes):
            self.mistakes.append((step, Invalid(words)))

    def _leaning_on(self, holder: Resource) -> Mapping[Link, str]:
        if holder.record.key not in self._leaning:
            self._leaning[holder.record.key] = holder.type.links.links_leaning(holder)
        return self._leaning[holder.record.key]

    def _give_way(self, holder: Resource, cause: Step) -> None:
        if holder.type.links.is_link and holder.record.key in self._plan.early:
            for link in holder.type.links.held_links(holder):
                self._stand_back(link, cause)
        self._clear_off(holder, cause)

    def _clear_off(self, holder: Resource, cause: Step) -> None:
        self._clear(self._plan.leaning.setdefault(holder.record.key, []), self._leaning_on(holder), cause)

    def _clear(self, cuts: list[Link], links: Mapping[Link, str], cause: Step) -> None:
        for link, words in links.items():
            if link not in self._links.holders:
                self._refuse(cause, f"{words} is in its way, and is not from this stack. Remove that first")
                continue
            if link not in cuts:
                cuts.append(link)
            self._stand_back(link, cause)

    def _stand_back(self, link: Link, cause: Step) -> None:
        if cause in self._causes[link]:
            return
        self._causes[link].append(cause)
        self._links.standing_back.add(link)
        for holder in self._links.holders.get(link, ()):
            record = holder.record
            if not holder.type.links.stands_back_by_deleting:
                self._plan.yielding.setdefault(record.key, set()).add("detach")
            elif is_retained(holder) and not holder.type.moves and link not in self._links.declared:
                self._refuse(cause, f"{record.address} would have to be deleted first, but it is to be retained")
            else:
                self._plan.early.setdefault(record.key, f"it is in the way of {_name(cause)}")
                if record.key in self._keepers:
                    self.returns.remade.setdefault(record.key, _stands_back_for(cause))
                self._take_along(holder)
            self._clear_off(holder, cause)

    def _take_along(self, link: Resource) -> None:
        """What the cloud deletes with a link is made again, if it stays in the template."""
        for id in link.type.cascade.takes_along(link):
            other = self._objects.get(id)
            if other is not None and not other.record.external:
                if other.record.key in self._keepers:
                    self.returns.remade[other.record.key] = f"the cloud deletes it along with {link.record.address}"
                elif link.record.key in self._plan.early and not is_retained(other):
                    self._plan.early.setdefault(other.record.key, f"it goes along with {link.record.address}")
                continue
            for address in (at for each, places in self._links.declared.items() if id[1] in each for at in places):
                self._refuse(
                    self._plan.steps[address],
                    f"the cloud would delete {id[0]} {id[1]} along with the old {link.record.address}, and the "
                    f"stack cannot make it again, as it is not the stack's own. Give another {id[0]}",
                )

    def _cut_sooner(self, link: Link) -> None:
        """The clean-up could not cut a link that a declared one leans on."""
        for holder in self._links.holders[link] if link not in self._causes else ():
            staying = self._leaning_on(holder) if holder.type.links.is_link else ()
            for address in (at for each in staying if each not in self._causes for at in self._declarers(each)):
                step = self._plan.steps[address]
                self._clear(step.in_the_way, {link: ""}, step)

    def _declarers(self, link: Link) -> list[str]:
        return self._links.declared.get(link, [])

    def _bring_back(self, link: Link, causes: list[Step]) -> None:
        steps, node = [self._plan.steps[address] for address in self._declarers(link)], ("cut", link)
        for step in steps:
            self.returns.steps.setdefault(step.address, _stands_back_for(causes[0], step))
            if reason := step.type.links.why_stranded(step.resource, link):
                self._refuse(step, reason)
        holding = (self._keepers.get(holder.record.key) for holder in self._links.holders.get(link, ()))
        later = [step for step in (*steps, *filter(None, holding)) if step not in causes]
        self._plan.waits += [*((cause, node) for cause in causes), *((node, step) for step in later)]

    def _see_off(self, resource: Resource) -> None:
        key = resource.record.key
        if not resource.type.links.is_link or resource.live is None or resource.record.external:
            return
        heirs = [self._declarers(link) for link in resource.type.links.held_links(resource)]
        if heirs and all(heirs) and key not in self._plan.early:
            self._plan.handed_on[key] = heirs[0][0]
        elif self._lets_go(resource):
            self._take_along(resource)


def _name(step: Step) -> str:
    return step.owner or step.address


def _stands_back_for(cause: Step, step: Step | None = None) -> str:
    if cause is step:
        return "its link is cut for a moment, as it leans on one that goes"
    return f"its link is cut while {_name(cause)} changes"
