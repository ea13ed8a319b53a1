"""What goes while its like comes was probably renamed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from difflib import SequenceMatcher
from itertools import islice, product

from ..model.comparing import same
from ..model.resource import Resource
from ..values import is_known
from .addresses import lineage, natural_order, parent_of, pattern_of
from .observing import exists
from .steps import Plan, Step

Branches = dict[str, list[str]]
"""The resources inside each address."""

_MOST_PAIRS = 10_000
_SHOWN = 3


def likely_renames(plan: Plan) -> dict[str, str]:
    """As the option `moved` would give them: a group or a nested stack is renamed as a whole."""
    return {} if plan.goal.revision else _Matcher(plan).renames()


def rename_hints(plan: Plan, renames: dict[str, str]) -> list[str]:
    """One sentence for each; one for the same rename in all the members of a group."""
    groups, alike = _groups(plan), defaultdict(list)
    for old, new in renames.items():
        alike[pattern_of(old, groups), pattern_of(new, groups)].append((old, new))
    hints = []
    for pairs in alike.values():
        (old, new), given = pairs[0], ", ".join(f"{old}: {new}" for old, new in pairs[:_SHOWN])
        rest = f", and the same for the {len(pairs) - _SHOWN} other members" if len(pairs) > _SHOWN else ""
        hints.append(f"{new} looks like {old} renamed. To keep what is there, give moved: {{{given}}}{rest}.")
    return hints


def _groups(plan: Plan) -> set[str]:
    return {*plan.groups, *(plan.base.groups if plan.base else ())}


class _Matcher:
    def __init__(self, plan: Plan) -> None:
        self._groups = _groups(plan)
        self._wanted = {outer for address in (*plan.steps, *plan.containers) for outer in lineage(address)}
        self._held = {outer for each in plan.observed.values() for outer in lineage(each.record.address)}
        self._old = {
            record.address: each
            for each in plan.leaving()
            if (record := each.record).committed and not record.retired and not record.owner and exists(each)
            if record.address not in self._wanted and record.key not in plan.handed_on
        }
        self._new = {
            step.address: step
            for step in plan.acting()
            if step.action == "create" and not step.owner and not step.previous and not step.temporary
        }

    def renames(self) -> dict[str, str]:
        if not (self._old and self._new):
            return {}
        old, new = self._branches(self._old, self._wanted), self._branches(self._new, self._held)
        found = self._pair(old, new)
        # What is left may have moved into a nested stack, or out of one.
        rest = (
            {each: [each] for root, inside in side.items() if root not in taken for each in inside}
            for side, taken in ((old, set(found)), (new, set(found.values())))
        )
        found |= self._pair(*rest)
        return dict(sorted(found.items(), key=lambda pair: natural_order(pair[0])))

    def _branches(self, addresses: Iterable[str], others: set[str]) -> Branches:
        """By the outermost address that the other side lacks. A member that comes or goes is a change of size."""
        found: Branches = defaultdict(list)
        for address in sorted(addresses, key=natural_order):
            root = [address, *(outer for outer in lineage(address) if outer not in others)][-1]
            if parent_of(root) not in self._groups:
                found[root].append(address)
        return found

    def _pair(self, old: Branches, new: Branches) -> dict[str, str]:
        """Each with the likeliest, so that no two pairs cross."""
        by_shape: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        samples = {root: self._samples(root, inside) for side in (old, new) for root, inside in side.items()}
        types = {address: each.type for address, each in self._old.items()}
        types |= {address: step.type for address, step in self._new.items()}
        for side, roots in enumerate((old, new)):
            for root in roots:
                shape = frozenset((place, types[each]) for place, each in samples[root].items())
                by_shape[shape, self._member_names(root)][side].append(root)
        found: dict[str, str] = {}
        for olds, news in by_shape.values():
            pairs = islice(product(olds, news), _MOST_PAIRS)
            scored = [(score, a, b) for a, b in pairs if (score := self._score(a, b, samples[a], samples[b]))]
            for _, a, b in sorted(scored, key=lambda each: each[0], reverse=True):
                if a not in found and b not in found.values():
                    found[a] = b
        return found

    def _samples(self, root: str, inside: list[str]) -> dict[str, str]:
        """The first resource at each place below the root."""
        depth = root.count("/") + 1
        return {"/".join(pattern_of(each, self._groups).split("/")[depth:]): each for each in reversed(inside)}

    def _member_names(self, address: str) -> tuple[str, ...]:
        return tuple(outer.rpartition("/")[2] for outer in lineage(address) if parent_of(outer) in self._groups)

    def _score(self, old: str, new: str, olds: dict[str, str], news: dict[str, str]) -> tuple[float, ...] | None:
        differing = [_differing(self._old[olds[place]], self._new[news[place]]) for place in olds]
        # A resource's own name often follows its name in the template.
        if 2 * sum(names <= {"name"} for names in differing) < len(differing):
            return None
        return -sum(map(len, differing)), SequenceMatcher(None, old, new).ratio()


def _differing(resource: Resource, step: Step) -> set[str]:
    given = step.resource.properties
    return {
        name
        for name, prop in step.type.properties.items()
        if not prop.internal and is_known(given[name]) and not same(prop, given[name], resource.applied[name])
    }
