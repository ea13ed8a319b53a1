"""Who must let go of what, before another object can take it."""

from __future__ import annotations

from collections import defaultdict

from ..cloud.gate import Act
from ..model.facets import Claim, use_of
from ..model.resource import Resource
from ..model.schema import Invalid
from ..values import is_known
from .observing import exists
from .steps import Plan, Step, is_retained


def _is_same_object(holder: Resource, resource: Resource, claim: Claim) -> bool:
    """A link has no id of its own, so one that an interrupted undo made again answers to two records."""
    if holder.record.key == resource.record.key:
        return True
    is_link = (
        holder.type is resource.type
        and resource.record.id is not None
        and holder.type.claims.releases_by_deleting({claim})
    )
    return is_link and holder.applied == resource.applied


def _is_same_link(holder: Resource, resource: Resource) -> bool:
    declared = set(resource.type.links.declared_links(resource)) if holder.live is not None else set()
    return bool(declared) and not declared.isdisjoint(holder.type.links.held_links(holder))


class Claims:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._holders: defaultdict[Claim, list[Resource]] = defaultdict(list)
        for resource in plan.observed.values():
            for claim in (
                set(resource.type.claims.holds(resource)) if exists(resource) and not resource.record.external else ()
            ):
                self._holders[claim].append(resource)
        self._keepers = {step.resource.record.key: step for step in plan.steps.values()}
        self._bound = {
            id
            for each in plan.observed.values()
            if each.type.links.is_link and exists(each) and not each.record.external
            for id in each.type.cascade.takes_along(each)
        }
        """The objects that go when a link on them is cut, and so can give up nothing in any other way."""
        self.remade: dict[str, str] = {}
        """The records that stay in the template, though their objects must go first, by key, with the reason."""

    def lets_go_by_deleting(self, holder: Resource, claims: set[Claim]) -> bool:
        return holder.object_id in self._bound or holder.type.claims.releases_by_deleting(claims)

    def is_leaving(self, holder: Resource) -> bool:
        return holder.record.key not in self._keepers

    def in_the_way(self, resource: Resource) -> list[tuple[Resource, set[Claim]]]:
        """The holders of what the resource wants, without those that mean to keep it."""
        found: dict[str, tuple[Resource, set[Claim]]] = {}
        for claim in resource.type.claims.wants(resource):
            for holder in self._holders.get(claim, ()):
                is_same = _is_same_object(holder, resource, claim) or _is_same_link(holder, resource)
                if not is_same and not self._keeps(holder, claim):
                    found.setdefault(holder.record.key, (holder, set()))[1].add(claim)
        return list(found.values())

    def _keeps(self, holder: Resource, claim: Claim) -> bool:
        step = self._keepers.get(holder.record.key)
        if step is None:
            return False
        return (
            not step.action
            or step.type.claims.releases_by_deleting({claim})
            or step.type.claims.keeps_claim(step.resource, claim)
        )

    def users(self, used: Resource) -> list[Resource]:
        """Those that let go of an object by being deleted come last: the others may still need them."""
        claim = use_of(*used.object_id)
        return sorted(self._holders.get(claim, ()), key=lambda user: self.lets_go_by_deleting(user, {claim}))

    def cut_for_restore(self, step: Step) -> list[Resource]:
        """A restored guest must not find the volumes that the restore takes away."""
        users = self.users(step.resource) if step.restores_in_place else []
        return [user for user in users if user.type.moves and self.is_leaving(user)]

    def why_deleted_first(self, holder: Resource, successor: Resource, claims: set[Claim]) -> str | None:
        """The same question is put in the plan and in the run, so that the two agree."""
        machine = holder.type.machine if holder.type is successor.type and self.is_leaving(holder) else None
        if machine and (reason := machine.goes_first(holder, successor, self._plan.goal.strategy)):
            return reason
        if holder.record.key in holder.outlook.remade and successor.record.address == holder.record.address:
            return "the cloud has it only once" if holder.type.links.is_link else "the new one takes its place"
        if claims and self.lets_go_by_deleting(holder, claims):
            heir = "the new one" if successor.record.address == holder.record.address else successor.record.address
            what = min(str(claim[0]) for claim in claims)
            return f"{heir} needs its {what.partition(':')[0]}"
        return None

    def foresee(self, step: Step) -> None:
        """Notes in the plan who gives way to the step, and how: see `Clearer`. Raises Invalid where one must not."""
        if step.resource.record.external:
            return
        for link in self.cut_for_restore(step):
            self._delete_first(link, step, f"{step.address} must not start with it")
        displaced: list[tuple[Resource, set[Claim]]] = [
            (holder, set()) for holder in step.displaced if not holder.record.external
        ]
        for holder, claims in (*displaced, *self.in_the_way(step.resource)):
            reason = self.why_deleted_first(holder, step.resource, claims)
            stops = not claims and holder.type is step.type and holder.type.machine is not None
            for user in self.users(holder) if reason or stops else ():
                if self.lets_go_by_deleting(user, {use_of(*holder.object_id)}):
                    why = f"it uses {holder.record.address}, which is stopped or deleted first"
                    self._delete_first(user, step, why)
                elif reason and not user.type.moves:
                    self._yield(user, step, "detach")
            if reason:
                self._delete_first(holder, step, reason)
            elif claims or stops:
                self._yield(holder, step, *(("stop", "detach") if stops else ("detach",)))

    def _yield(self, holder: Resource, step: Step, *acts: Act) -> None:
        self._plan.yielding.setdefault(holder.record.key, set()).update(acts)
        self._plan.gives_way_to.setdefault(holder.record.key, []).append(step)

    def _delete_first(self, holder: Resource, step: Step, reason: str) -> None:
        what = f"{holder.record.address} would have to be deleted first ({reason})"
        self._plan.gives_way_to.setdefault(holder.record.key, []).append(step)
        if not self.is_leaving(holder):
            if not (holder.type.links.is_link or holder.object_id in self._bound):
                raise Invalid(f"{what}, but it stays in the template. Name it in the option replace")
            self.remade.setdefault(holder.record.key, reason)
        elif is_retained(holder) and not holder.type.moves and holder.record.key not in holder.outlook.remade:
            raise Invalid(f"{what}, but it is to be retained")
        if self._plan.goal.strategy == "keep_old" and holder.type.holds_data and holder.record.committed:
            raise Invalid(f"replace_strategy keep_old cannot work here: {reason}. Use auto or delete_old")
        self._plan.early.setdefault(holder.record.key, reason)

    def rivalries(self) -> list[tuple[Step, Invalid]]:
        """Two resources of the target that cannot both have what they ask for."""
        first: dict[Claim, Step] = {}
        found = []
        for step in self._plan.steps.values():
            for claim in step.type.claims.wants(step.resource) if not step.resource.record.external else ():
                if claim[0] not in step.type.claims.exclusive or not is_known(
                    [getattr(part, "source", None) or part for part in claim]
                ):
                    continue
                keepers = (each for each in self._holders.get(claim, ()) if self._keeps(each, claim))
                rival = next((self._keepers[each.record.key] for each in keepers if not _is_of(each, step)), None)
                rival = rival or first.setdefault(claim, step)
                if rival is not step and (step.action or rival.action):
                    word = step.type.claims.exclusive[str(claim[0])]
                    # The template does not show what the rival got by chance.
                    which = "" if claim in set(rival.type.claims.wants(rival.resource)) else f", which has {claim[-1]}"
                    found.append((step, Invalid(f"it wants the same {word} as {rival.owner or rival.address}{which}")))
        return found


def _is_of(holder: Resource, step: Step) -> bool:
    return holder.record.key == step.resource.record.key
