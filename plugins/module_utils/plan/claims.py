"""Who must let go of what, before another object can take it."""

from __future__ import annotations

from collections import defaultdict

from ..cloud.gate import Act
from ..resources.base import Claim, use_of
from ..resources.schema import Invalid
from ..resources.subject import Subject
from ..values import is_known
from .observing import exists
from .steps import Plan, Step, is_retained

_EXCLUSIVE = {"port": "port", "ip": "address", "key name": "key name", "CIDR": "CIDR"}


def _is_same_object(holder: Subject, subject: Subject, claim: Claim) -> bool:
    """A link has no id of its own, so one that an interrupted undo made again answers to two records."""
    if holder.record.key == subject.record.key:
        return True
    is_link = (
        holder.type is subject.type and subject.record.id is not None and holder.type.releases_by_deleting({claim})
    )
    return is_link and holder.before == subject.before


class Claims:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._holders: defaultdict[Claim, list[Subject]] = defaultdict(list)
        for subject in plan.observed.values():
            for claim in set(subject.type.holds(subject)) if exists(subject) and not subject.record.external else ():
                self._holders[claim].append(subject)
        self._keepers = {step.subject.record.key: step for step in plan.steps.values()}

    def is_leaving(self, holder: Subject) -> bool:
        return holder.record.key not in self._keepers

    def in_the_way(self, subject: Subject) -> list[tuple[Subject, set[Claim]]]:
        """The holders of what the subject wants, without those that mean to keep it."""
        found: dict[str, tuple[Subject, set[Claim]]] = {}
        for claim in subject.type.wants(subject):
            for holder in self._holders.get(claim, ()):
                if not _is_same_object(holder, subject, claim) and not self._keeps(holder, claim):
                    found.setdefault(holder.record.key, (holder, set()))[1].add(claim)
        return list(found.values())

    def _keeps(self, holder: Subject, claim: Claim) -> bool:
        step = self._keepers.get(holder.record.key)
        if step is None:
            return False
        return not step.action or step.type.releases_by_deleting({claim}) or claim in set(step.type.wants(step.subject))

    def users(self, used: Subject) -> list[Subject]:
        """Those that let go of an object by being deleted come last: the others may still need them."""
        claim = use_of(*used.object_id)
        return sorted(self._holders.get(claim, ()), key=lambda user: user.type.releases_by_deleting({claim}))

    def why_deleted_first(self, holder: Subject, successor: Subject, claims: set[Claim]) -> str | None:
        """The same question is put in the plan and in the run, so that the two agree."""
        succeeded = holder.type is successor.type and self.is_leaving(holder)
        if succeeded and (reason := holder.type.goes_first(holder, successor, self._plan.goal.strategy)):
            return reason
        if claims and holder.type.releases_by_deleting(claims):
            heir = "the new one" if successor.record.address == holder.record.address else successor.record.address
            what = min(str(claim[0]) for claim in claims)
            return f"{heir} needs its {'CIDR' if what.startswith('CIDR') else what}"
        return None

    def foresee(self, step: Step) -> None:
        """Notes in the plan who gives way to the step, and how: see `Clearer`. Raises Invalid where one must not."""
        if step.subject.record.external:
            return
        displaced: list[tuple[Subject, set[Claim]]] = [
            (holder, set()) for holder in step.displaced if not holder.record.external
        ]
        for holder, claims in (*displaced, *self.in_the_way(step.subject)):
            reason = self.why_deleted_first(holder, step.subject, claims)
            stops = not claims and holder.type is step.type and holder.type.kind == "server"
            for user in self.users(holder) if reason or stops else ():
                if user.type.releases_by_deleting({use_of(*holder.object_id)}):
                    self._delete_first(user, f"it uses {holder.record.address}, which goes first")
                elif reason and not user.type.moves:
                    self._yield(user, "detach")
            if reason:
                self._delete_first(holder, reason)
            elif claims or stops:
                self._yield(holder, *(("stop", "detach") if stops else ("detach",)))

    def _yield(self, holder: Subject, *acts: Act) -> None:
        self._plan.yielding.setdefault(holder.record.key, set()).update(acts)

    def _delete_first(self, holder: Subject, reason: str) -> None:
        what = f"{holder.record.address} would have to be deleted first ({reason})"
        if not self.is_leaving(holder):
            raise Invalid(f"{what}, but it stays in the template. Name it in the option replace")
        if is_retained(holder) and not holder.type.moves:
            raise Invalid(f"{what}, but it is to be retained")
        if self._plan.goal.strategy == "keep_old" and holder.type.holds_data and holder.record.committed:
            raise Invalid(f"replace_strategy keep_old cannot work here: {reason}. Use auto or delete_old")
        self._plan.early.setdefault(holder.record.key, reason)

    def rivalries(self) -> list[tuple[Step, Invalid]]:
        """Two resources of the target that cannot both have what they ask for."""
        first: dict[Claim, Step] = {}
        found = []
        for step in self._plan.steps.values():
            for claim in step.type.wants(step.subject) if not step.subject.record.external else ():
                if claim[0] not in _EXCLUSIVE or not is_known(
                    [getattr(part, "source", None) or part for part in claim]
                ):
                    continue
                idle = (self._keepers.get(holder.record.key) for holder in self._holders.get(claim, ()))
                rival = next((each for each in idle if each and not each.action and each is not step), None)
                rival = rival or first.setdefault(claim, step)
                if rival is not step and (step.action or rival.action):
                    found.append(
                        (
                            step,
                            Invalid(f"it wants the same {_EXCLUSIVE[str(claim[0])]} as {rival.owner or rival.address}"),
                        )
                    )
        return found
