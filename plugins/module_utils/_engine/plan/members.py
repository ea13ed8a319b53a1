"""Which members a group has: the template's size, a scale's, and who goes first."""

from __future__ import annotations

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..errors import HearthError, did_you_mean
from ..model.markers import short_hash
from ..model.resource import Resource
from ..state.records import GroupState, Stack
from ..template import limits
from ..template.nodes import Group, Members
from ..template.problems import Problem, TemplateError
from .addresses import lineage, parent_of
from .goal import Goal, Operation, Resize
from .observing import exists, fault

_FORMER_KEPT = 5000


class Membership:
    def __init__(
        self,
        goal: Goal,
        stack: Stack,
        base: Mapping[str, GroupState],
        observed: Mapping[str, Resource],
        temporary: Mapping[str, int],
    ) -> None:
        self._goal, self._stack, self._base, self._temporary = goal, stack, base, temporary
        self._inside: defaultdict[str, list[Resource]] = defaultdict(list)
        for resource in observed.values():
            for address in lineage(resource.record.address):
                self._inside[address].append(resource)
        self.groups: dict[str, GroupState] = {}
        self.notes: list[str] = []

    def __call__(self, group: Group) -> Members:
        decided = (self._goal.groups or {}).get(group.address)
        state = self.groups[group.address] = copy.deepcopy(decided) if decided else self._decide(group)
        if state.scaled_size is not None and state.scaled_size != group.size:
            self.notes.append(
                f"{group.address} has {state.scaled_size} members by stack_scale, and {group.size} in the template. "
                f"That holds until the template's value changes, or reset_sizes is given."
            )
        spare = self._new_names(group, copy.copy(state))
        borrowed = tuple(itertools.islice(spare, self._temporary.get(group.address, 0)))
        return Members(tuple(state.members), borrowed, tuple(sorted({*state.removed, *state.dismissed})))

    def has_failed(self, member: str) -> bool:
        current = [resource for resource in self._inside[member] if not resource.record.retired]
        return any(not exists(each) or fault(each) or each.record.phase == "creating" for each in current)

    def _ids(self, group: Group, name: str) -> list[str]:
        member = f"{group.address}/{name}"
        ids = [resource.record.id for resource in self._inside[member] if resource.record.id]
        return [
            *ids,
            *(id for id, known in self._base.get(group.address, GroupState()).stacks.items() if known == name),
        ]

    def _decide(self, group: Group) -> GroupState:
        before = _if_usable(self._base.get(group.address), group)
        state = copy.deepcopy(before) if before else GroupState()
        if group.autoscaling and not before:
            # Their names are the engine's to choose, so an import may choose them.
            inside = (
                each.removeprefix(f"{group.address}/")
                for each in self._goal.imports
                if group.address in lineage(parent_of(each))
            )
            state.members = list(dict.fromkeys(each.partition("/")[0] for each in inside))
        begun_groups = self._stack.pending.target.groups if self._stack.pending else {}
        pending = _if_usable(begun_groups.get(group.address), group)
        begun = [name for name in (pending.members if pending else []) if name not in state.members]
        committed, state.members = list(state.members), state.members + begun
        state.serial = max(state.serial, pending.serial if pending else 0)
        size = self._size(group, state, len(committed) if before else None)
        known = list(state.members)
        self._apply_removal_policies(group, state, shrinks=size < len(committed), is_new=before is None)
        if resize := next((each for each in self._goal.resizes if each.group == group.address), None):
            size = self._resize(group, state, resize, committed, size)
        self._shrink(group, state, size, begun)
        state.members += itertools.islice(self._new_names(group, state), size - len(state.members))
        if not group.autoscaling:
            state.members.sort(key=int)
        for name in set(known) - set(state.members):
            ids = [id for id in self._ids(group, name) if not id.isdecimal()]
            state.former |= dict.fromkeys([name, *ids], name)
        state.former = dict(list(state.former.items())[-_FORMER_KEPT:])
        return state

    def _size(self, group: Group, state: GroupState, current: int | None) -> int:
        edited = group.size_is_given and group.size != state.template_size
        if state.scaled_size is not None and (edited or self._goal.reset_sizes):
            cause = "reset_sizes is given" if self._goal.reset_sizes else "the template's value changed"
            self.notes.append(f"The size {state.scaled_size} that stack_scale gave {group.address} ends: {cause}.")
            state.scaled_size = current = None
        state.template_size = group.size
        size = group.size if group.size_is_given or current is None or self._goal.reset_sizes else current
        size = size if state.scaled_size is None else state.scaled_size
        size = max(group.min_size, size if group.max_size is None else min(size, group.max_size))
        state.scaled_size = None if state.scaled_size is None else size
        return size

    def _members_by_word(self, group: Group, state: GroupState) -> dict[str, str]:
        """A name wins over an id: a keypair or a container of one member may be called as another member is."""
        ids = {id: name for name in state.members for id in self._ids(group, name)}
        return ids | {name: name for name in state.members}

    def _was_member(self, group: Group, state: GroupState, word: str) -> bool:
        replaced = self._stack.replaced.get(word, "").startswith(f"{group.address}/")
        return replaced or word in (*state.former, *state.removed, *state.dismissed)

    def _apply_removal_policies(self, group: Group, state: GroupState, shrinks: bool, is_new: bool) -> None:
        members = self._members_by_word(group, state) if group.removals else {}
        named = set()
        for word in group.removals:
            if word in members:
                named.add(members[word])
            elif self._was_member(group, state, word) or (is_new and word.isdecimal()):
                # The id of a server that was replaced names no member any more.
                named |= set(filter(str.isdecimal, [state.former.get(word, word)])) - set(state.members)
            elif shrinks and self._goal.action == Operation.DEPLOY:
                message = f"removal_policies names '{word}', which never was a member, so the group cannot shrink."
                raise TemplateError([Problem(message + _members(state, word), group.place, group.address)])
            else:
                self.notes.append(f"removal_policies of {group.address} names '{word}', which never was a member.")
        freed = [int(name) for name in set(state.removed) - named if name.isdecimal()]
        if group.removals_replace and freed:
            # The names are free again, and Heat fills the lowest.
            state.members = [name for name in state.members if int(name) < min(freed)]
        state.removed = sorted(named if group.removals_replace else named | set(state.removed))
        state.members = [name for name in state.members if name not in named]

    def _resize(self, group: Group, state: GroupState, resize: Resize, committed: list[str], size: int) -> int:
        if group.shared_parameter:
            raise HearthError(
                f"The size of {group.address} comes from the parameter '{group.shared_parameter}', which other "
                f"resources use too. Change it with stack and parameters: {{{group.shared_parameter}: N}}."
            )
        members = self._members_by_word(group, state) if resize.remove else {}
        for word in resize.remove:
            if word not in members and not self._was_member(group, state, word):
                raise HearthError(f"'{word}' never was a member of {group.address}.{_members(state, word)}")
        leaving = {members[word] for word in resize.remove if word in members}
        state.dismissed = sorted({*state.dismissed, *leaving})
        state.members = [name for name in state.members if name not in leaving]
        wanted = size - len(leaving.intersection(committed)) if resize.count is None else resize.count
        if wanted < group.min_size:
            raise HearthError(f"{group.address} cannot have {wanted} members: its min_size is {group.min_size}.")
        if group.max_size is not None and wanted > group.max_size:
            raise HearthError(f"{group.address} cannot have {wanted} members: its max_size is {group.max_size}.")
        if wanted > limits.GROUP_MEMBERS:
            raise HearthError(f"{group.address} cannot have {wanted} members: the limit is {limits.GROUP_MEMBERS}.")
        if resize.count is not None or leaving:
            state.scaled_size = wanted
        if resize.at is not None and wanted != size:
            state.scaled_at = resize.at
        return wanted

    def _shrink(self, group: Group, state: GroupState, size: int, begun: list[str]) -> None:
        if len(state.members) <= size:
            return

        def stays(name: str) -> tuple[bool, bool]:
            member = f"{group.address}/{name}"
            return not self.has_failed(member) and (name not in begun or bool(self._inside[member])), name not in begun

        # Heat drops an AutoScalingGroup's oldest members, and a ResourceGroup's highest.
        in_order = state.members if group.autoscaling else sorted(state.members, key=int, reverse=True)
        leaving = set(sorted(in_order, key=stays)[: len(state.members) - size])
        state.members = [name for name in state.members if name not in leaving]

    def _new_names(self, group: Group, state: GroupState) -> Iterator[str]:
        taken = {*state.members, *state.removed, *state.dismissed}
        for index in itertools.count():
            if group.autoscaling:
                state.serial += 1
            name = (
                f"m{short_hash(self._stack.id, group.address, state.serial)[:11]}" if group.autoscaling else str(index)
            )
            if name not in taken:
                yield name


def _if_usable(state: GroupState | None, group: Group) -> GroupState | None:
    """A ResourceGroup numbers its members, so it starts anew where an AutoScalingGroup had named them."""
    return state if state and (group.autoscaling or all(map(str.isdecimal, state.members))) else None


def _members(state: GroupState, word: str) -> str:
    listed = ", ".join(state.members[:20]) + (", ..." if len(state.members) > 20 else "")
    return f" Its members are: {listed or 'none'}.{did_you_mean(word, state.members)}"
