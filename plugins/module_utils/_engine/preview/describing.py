"""From a plan to what a person is shown of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..model.comparing import same, with_additions
from ..model.resource import Resource
from ..model.schema import Prop
from ..plan.addresses import is_of_snapshots, is_within, membership, natural_order
from ..plan.observing import exists
from ..plan.ordering import is_reversible
from ..plan.permits import Permit, entry_of, is_stopped_to_stay, needs_snapshot
from ..plan.renames import likely_renames, rename_hints
from ..plan.steps import Plan, Step, is_retained
from ..values import MASK, is_secret, scrub, secret_texts, shown, taint
from .changes import Change, OutputChange, Preview, PropertyChange, ShownPermit
from .drift import drift_of
from .imports import import_notes, why_forgotten, with_import
from .losses import advice_on_addresses, lost_addresses
from .render_folding import some_of
from .snapshot_notes import snapshot_notes
from .wording import Wording, item_defaults


class Describer:
    def __init__(self, plan: Plan, permits: list[Permit]) -> None:
        self.plan, self.wording, self._permits = plan, Wording.of(plan), permits
        self._parts: defaultdict[str, list[Step]] = defaultdict(list)
        for step in plan.steps.values():
            if step.owner:
                self._parts[step.owner].append(step)
        leaving = (each for each in plan.leaving() if not (plan.goal.abandons and each.record.external))
        self._leaving = [each for each in leaving if exists(each) and each.record.key in plan.stored]
        self.groups = plan.shown_groups()
        self.volume_losses: set[str] = set()

    def changes(self) -> list[Change]:
        found: dict[str, Change] = {}
        for step in self.plan.steps.values():
            if step.owner is None and (change := with_import(step, self._parts[step.address], self._of_step(step))):
                found[step.address] = change
        for resource in sorted(self._leaving, key=lambda one: (natural_order(one.record.address), one.record.retired)):
            entry = entry_of(resource.record)
            if entry not in found:
                found[entry] = self._of_leaver(resource)
            elif not self.plan.goal.abandons and not self._goes_without_saying(resource, found[entry]):
                _add_reason(found[entry], self._fate(resource))
        for key, address in self.plan.moves.items():
            record = self.plan.observed[key].record
            if record.owner and "/@" not in address:
                reason = f"stays as a port of {record.owner}, which its networks entry now makes"
                found.setdefault(address, Change(address, record.type, "move", reason))
        for permit in self._permits:
            if permit.entry not in found:
                found[permit.entry] = self._of_permit(permit)
            self._show(permit, found[permit.entry])
        for change in found.values():
            change.group, change.member = membership(change.address, self.groups)
        return list(found.values())

    def _of_permit(self, permit: Permit) -> Change:
        step = self.plan.steps.get(permit.entry)
        type = step.type.name if step else permit.resource.record.type
        if step and step.temporary:
            return Change(permit.entry, type, "delete", step.reason)
        return Change(permit.entry, type, "update", "gives way to another resource")

    def _show(self, permit: Permit, change: Change) -> None:
        """What an entry says of loss comes from its permits alone."""
        resource, record, taker = permit.resource, permit.resource.record, permit.along_with
        id = MASK if is_secret(record.id) else shown(taint(record.id, secret_texts(record.properties)))
        change.permits.append(ShownPermit(permit.act, record.address or None, record.type, id, permit.early))
        if permit.loses_data and not self._gives_way_to_the_old(permit):
            change.data_loss = True
            self.volume_losses |= set() if resource.type.machine else {change.address}
        if permit.act == "delete" and permit.early and record.committed and not resource.type.moves:
            change.reversible = False
        if permit.act == "stop" and is_stopped_to_stay(resource):
            _add_reason(change, "it is stopped, as a server in ERROR cannot lose its marker")
        if taker and (record.key or not taker.type.cascade.is_own_part(taker, record.id)):
            _add_reason(change, f"{record.address or f'{resource.type.kind} {id}'} goes with it")

    def _gives_way_to_the_old(self, permit: Permit) -> bool:
        """A rollback drops the replacement that its run made, and the data that the stack had comes back."""
        record = (permit.along_with or permit.resource).record
        step = self.plan.steps.get(record.address)
        drops_the_new = self.plan.goal.undoing and permit.act == "delete" and not record.committed
        return drops_the_new and step is not None and _comes_back(step)

    def _goes_without_saying(self, resource: Resource, change: Change) -> bool:
        """A part of a server that is deleted, and the object that a step replaces."""
        record, step = resource.record, self.plan.steps.get(resource.record.address)
        replaced = step is not None and step.previous is not None and step.previous.record.key == record.key
        return bool(record.owner and change.action == "delete") or (replaced and record.key not in self.plan.released)

    def _fate(self, resource: Resource) -> str:
        """Of an object that leaves beside the one that its entry is about."""
        record = resource.record
        what = f"its {record.address.rpartition('@')[2]}" if record.owner else f"the earlier {record.type}"
        if record.key in self.plan.released:
            return f"{what if record.owner else 'it'} stays in the cloud, and is no longer the stack's"
        return f"{'forgets' if is_retained(resource) else 'drops' if record.owner else 'deletes'} {what}"

    def _of_leaver(self, resource: Resource) -> Change:
        record = resource.record
        change = Change(entry_of(record), record.type, "delete", after=record.depends_on)
        if record.owner and (owner := self.plan.steps.get(record.owner)):
            return Change(record.owner, owner.type.name, "update", self._fate(resource))
        if self.plan.goal.state_is_lost:
            reason = "only forgotten: it loses its marker" if self.plan.goal.abandons else "found by its marker"
            stays = self.plan.goal.abandons
            return Change(record.address, record.type, "delete", reason, reversible=False, state_only=stays)
        change.state_only = self.plan.goal.abandons or record.key in self.plan.released or is_retained(resource)
        if self.plan.goal.abandons:
            change.reason = "only forgotten: the stack is abandoned"
            return change
        if why := why_forgotten(self.plan, record):
            change.reason = why
            return change
        if user := self.plan.released.get(record.key):
            change.reason = f"only forgotten: {user} still refers to it"
            return change
        if heir := self.plan.handed_on.get(record.key):
            change.reason = f"only forgotten: {heir.partition('/@')[0]} declares the same link"
            return change
        if is_retained(resource):
            change.reason = "only forgotten: it is " + ("external" if record.external else "retained")
            return change
        if needs_snapshot(resource):
            change.reason = "after a snapshot"
        elif is_of_snapshots(record.address):
            change.reason = "a snapshot's copy" if resource.type.internal else "it was kept only for its snapshots"
        elif record.address in self.plan.steps:
            change.reason = "the one that was replaced"
        change.downtime = resource.type.machine is not None and not record.retired
        change.deletes_first = record.key in self.plan.early
        change.reversible = not (resource.type.holds_data or change.deletes_first) or bool(resource.type.moves)
        return change

    def _of_step(self, step: Step) -> Change | None:
        parts = [part for part in self._parts[step.address] if part.action]
        moved_from = self.plan.moves.get((step.previous or step.resource).record.key)
        if not (step.action or parts or moved_from):
            return None
        action = step.action or ("update" if parts else "move")
        change = Change(step.address, step.type.name, action, step.reason, moved_from=moved_from)
        change.after = [address for address in step.depends_on if not is_within(address, step.address)]
        change.reversible = all(is_reversible(self.plan, each) for each in (step, *parts) if each.action)
        change.downtime = (step.takes_down and action != "create") or any(each.returns for each in (step, *parts))
        if action == "create":
            change.properties = self.wording.initial(step.type, step.resource.declared)
            change.state_only = step.resource.record.external
            return change
        change.properties = [each for each in self._differences(step) if not step.restore or each.before != each.after]
        change.loses = [ip for each in (step, *parts) for ip in lost_addresses(each)]
        for part in parts if action != "replace" else ():
            self._add_part(change, part)
        if action == "replace" and step.previous is not None:
            self._add_replacement(change, step, step.previous)
        return change

    def _differences(self, step: Step, prefix: str = "") -> list[PropertyChange]:
        difference, old = step.difference, step.previous if step.is_new and step.previous else step.resource
        forcing = difference.effect.forcing if difference.effect.action == "replace" else set()
        names = [name for name in step.type.properties if name in difference.before]
        visible = [name for name in names if not step.type.properties[name].internal]
        changes = [
            self.wording.change(
                old,
                name,
                difference.before[name],
                self._outcome(step, name),
                forces_replacement=name in forcing,
                drifted=name not in difference.edited and old.record.saved is None,
            )
            for name in visible
            or [name for name in names if old.record.saved is None and name not in difference.edited]
        ]
        for change in changes:
            change.name = prefix + change.name
        return changes

    def _outcome(self, step: Step, name: str) -> Any:
        """What others added stays, unless the drift is strict or the object is made anew."""
        declared = step.resource.declared.get(name)
        spares = not (step.is_new or step.resource.strict) and step.type.properties[name].additive
        if not spares or not isinstance(declared, list | dict):
            return declared
        return with_additions(declared, step.difference.added.get(name))

    def _add_part(self, change: Change, part: Step) -> None:
        label = part.address.rpartition("@")[2]
        explained = {each.name for each in change.properties} & {"networks", "security_groups"}
        if not explained or part.difference.before.keys() - part.difference.edited:
            change.properties += self._differences(part, f"{label}.")
        if part.reason:
            _add_reason(change, f"{label}: {part.reason}")

    def _add_replacement(self, change: Change, step: Step, previous: Resource) -> None:
        if step.type.moves and previous.type is step.type:
            change.action, change.reason = "update", step.reason if _only_returns(step) else step.type.moves
            for each in change.properties:
                each.forces_replacement = False
            return
        if step.type.machine and previous.type is step.type and not step.resource.record.external:
            change.keeps = [scrub(each, foreign=False) for each in step.type.machine.keeps(previous, step.resource)]
        if _comes_back(step):
            change.reason = "the old one comes back, and the new one goes"
            if step.type.holds_data:
                change.reason = "the old one comes back, with its data; the new one goes, with what was written to it"
            return
        if is_retained(previous) and not previous.record.external:
            _add_reason(change, "the old one is retained, and stays in the cloud")
        if reason := self.plan.early.get(previous.record.key):
            change.deletes_first, change.reason = True, f"{change.reason}; the old one is deleted first: {reason}"

    def notes(self) -> list[str]:
        plan, notes = self.plan, [*self.plan.notes, *self.plan.not_undone()]
        for step in plan.steps.values():
            if step.fault:
                notes.append(f"{step.address} is left alone: {step.fault}.")
            if step.excused and not plan.goal.undoing:
                notes.append(
                    f"{step.address} keeps its {' and '.join(sorted(step.excused))}, as a repair must not lose data. "
                    f"To apply it, name {step.address} in the option replace."
                )
            if launched := sorted(step.leaf.spelling.get(name, name) for name in step.launched):
                notes.append(
                    f"{step.address} keeps the {' and '.join(launched)} that it was launched with. "
                    f"To apply the template's, replace it."
                )
            if behind := sorted(step.kept.keys() - step.excused - step.irreversible - step.launched):
                notes.append(
                    f"{step.address} differs from the template in its {' and '.join(behind)}, as before. "
                    f"Only a deploy changes that."
                )
        if spared := sorted({entry_of(plan.observed[key].record) for key in plan.spared}):
            notes.append(f"An earlier run did not delete {some_of(spared)}. Run it again, or run stack_rollback.")
        for roll in plan.rolls:
            if roll.group and len(roll.batches) > 1:
                size = max(map(len, roll.batches))
                inside = (step for step in plan.acting() if is_within(step.address, roll.group))
                sweeps = roll.sweeps and any(step.swept for step in inside)
                why = " A batch's old servers are deleted before the next batch begins." * sweeps
                notes.append(f"{roll.group} goes in {len(roll.batches)} batches of at most {size}.{why}")
        return notes + import_notes(plan) + rename_hints(plan, likely_renames(plan))


def _comes_back(step: Step) -> bool:
    new = step.previous
    is_old = not step.is_new and step.resource.record.committed
    return step.action == "replace" and is_old and new is not None and not new.record.committed


def _add_reason(change: Change, words: str) -> None:
    if words not in change.reason:
        change.reason = "; ".join(filter(None, [change.reason, words]))


def output_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[OutputChange]:
    changes = []
    for name in dict.fromkeys([*after, *before]):
        old, new = (each.get(name, {}).get("value") for each in (before, after))
        if (name in before) != (name in after) or not same(Prop("any"), old, new):
            changes.append(OutputChange(name, shown(old), shown(new)))
    return changes


def _only_returns(step: Step) -> bool:
    return step.returns and not step.difference.effect.forcing


def describe(plan: Plan, permits: list[Permit], name: str) -> Preview:
    describer = Describer(plan, permits)
    preview = Preview(name, describer.changes(), drift=drift_of(plan, describer.wording), notes=describer.notes())
    preview.notes += advice_on_addresses(plan, preview.changes, describer.groups)
    preview.notes += snapshot_notes(plan, permits, describer.groups)
    preview.groups, preview.volume_losses = describer.groups, describer.volume_losses
    preview.item_defaults = item_defaults({step.type for step in plan.steps.values()})
    base, bundle = plan.base, plan.goal.bundle
    # An output such as `show` moves by itself, and that alone is no change.
    if preview.changes or base is None or bundle is None or base.bundle != bundle.to_data():
        preview.outputs = output_changes(base.outputs if base else {}, plan.outputs)
    return preview
