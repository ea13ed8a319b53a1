"""The guards that a user sets: `protect`, and an environment's `restricted_actions`."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator, Mapping

from ..errors import HearthError, did_you_mean
from ..model.context import Context
from ..state.records import Record
from .addresses import is_within, matches, renamed
from .permits import Permit
from .renames import likely_renames, rename_hints
from .steps import Plan, Step

_TOLD = 10
_VERBS = {"update": "updated", "rebuild": "rebuilt", "replace": "replaced", "delete": "deleted"}


def covering(address: str, patterns: Iterable[str]) -> str | None:
    """The pattern that protects the address. A server's does not reach its parts, which are its settings."""
    owner, is_part, _ = address.partition("/@")
    return None if is_part and matches(owner, patterns) else matches(address, patterns)


def followed(patterns: Iterable[str], renames: Mapping[str, str], moves: Iterable[tuple[str, str]]) -> list[str]:
    """The patterns after some records have moved from one address to another: each is still covered."""
    before = list(patterns)
    after = [renamed(pattern, renames) for pattern in before]
    for old, new in moves:
        if covering(old, before) and not covering(new, after):
            after.append(glob.escape(new))
    return after


class _Judge:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._committed = {record.key: record for record in plan.base.records} if plan.base else {}
        self._occupied = {record.address for record in self._committed.values()}

    def pattern_for(self, record: Record) -> str | None:
        plan, earlier = self._plan, self._committed.get(record.key)
        # One that an earlier commit replaced has handed its protection on.
        replaced = record.retired and earlier is None and record.address in self._occupied
        if not record.committed or record.external or replaced:
            return None
        addresses = [record.address]
        if plan.goal.protects_anew:
            # Whoever gave the patterns may know the record by the address that it is leaving.
            addresses += filter(None, [plan.moves.get(record.key), earlier.address if earlier else None])
        return next(filter(None, (covering(address, plan.protect) for address in addresses)), None)

    def violations(self, permits: list[Permit]) -> Iterator[tuple[str, str]]:
        plan, judged = self._plan, set()
        for step in plan.acting():
            if step.owner is None and not plan.goal.is_errand and (words := self._of_step(step)):
                judged.add(step.address)
                yield step.address, words
        for permit in permits:
            record, heir = permit.resource.record, plan.steps.get(permit.resource.record.address)
            # A link that is made anew at its address has only moved.
            moves = permit.resource.type.moves and heir is not None and heir.type is permit.resource.type
            if permit.act not in _VERBS or moves or record.address in judged:
                continue
            if pattern := self.pattern_for(record):
                judged.add(record.address)
                cause = f" along with {permit.along_with.record.address}" if permit.along_with else ""
                words = f"{record.address} would be {_VERBS[permit.act]}{cause}, but protect names '{pattern}'"
                yield record.address, words

    def _of_step(self, step: Step) -> str | None:
        """A replacement counts even if it deletes nothing, as under `deletion_policy: Retain`."""
        action = "update" if step.action == "replace" and step.type.moves else str(step.action)
        affected = [each.record for each in (step.resource, *step.displaced)]
        if action == "create" or not any(record.committed for record in affected):
            return None
        cause = ", ".join(sorted(step.difference.effect.forcing or step.difference.before)) or step.reason
        what = f"{step.address} would be {_VERBS[action]} ({cause})"
        losing = {"replace": affected[1:], "rebuild": affected[:1]}.get(action, [])
        if pattern := next(filter(None, map(self.pattern_for, losing)), None):
            return f"{what}, but protect names '{pattern}'"
        restricted = step.leaf.restricted_actions & ({"update", "replace"} if action == "rebuild" else {action})
        return f"{what}, but restricted_actions forbid {min(restricted)}" if restricted else None


def check_protection(plan: Plan, permits: list[Permit], context: Context) -> None:
    if plan.goal.undoing:
        return
    if found := dict(_Judge(plan).violations(permits)):
        renames = {old: new for old, new in likely_renames(plan).items() if any(is_within(at, old) for at in found)}
        advice = rename_hints(plan, renames)
        if any(renamed(address, renames) == address for address in found):
            advice.append("To allow it, give protect anew ([] lifts it) or drop the restriction.")
        told = [*found.values()][:_TOLD] + ([f"and {len(found) - _TOLD} more"] if len(found) > _TOLD else [])
        raise HearthError(f"Nothing was changed: {'; '.join(told)}. {' '.join(advice)}")
    for pattern in plan.protect if plan.expansion else ():
        if not any(matches(address, [pattern]) for address in plan.steps):
            context.warn(f"protect names '{pattern}', which matches nothing.{did_you_mean(pattern, plan.steps)}")
