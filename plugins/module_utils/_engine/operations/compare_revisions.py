"""What differs between two stored revisions. It is read from their records, so it tells what really happened."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..errors import HearthError
from ..model.comparing import same
from ..model.resource import Resource, resource_of
from ..plan.addresses import membership, natural_order
from ..preview.changes import Change, Preview, PropertyChange
from ..preview.describing import output_changes
from ..preview.render_values import brief
from ..preview.wording import Wording, item_defaults
from ..run.history import changed_parameters, history_facts
from ..run.session import Session
from ..state.records import Record, Revision
from ..values import MASK, has_secret, shown


def compare_revisions(session: Session, base: int | str, target: int | str | None) -> Preview:
    session.require_stack()
    before, after = _revision(session, base), _revision(session, session.stack.revision if target is None else target)
    changes = _Comparison(session, before, after).changes()
    for change in changes:
        change.group, change.member = membership(change.address, {*before.groups, *after.groups})
    return Preview(
        session.stack.name,
        changes,
        output_changes(before.outputs, after.outputs),
        notes=[*_parameters(before, after), *_authors(session, before, after)],
        done=f"From revision {before.number} to {after.number}",
        groups={*before.groups, *after.groups},
        item_defaults=item_defaults(session.types.all),
    )


def _revision(session: Session, asked: int | str) -> Revision:
    numbers = [entry["revision"] for entry in session.stack.history]
    if asked == "previous" and len(numbers) < 2:
        raise HearthError(f"The stack '{session.stack.name}' has no revision before the current one.")
    number = numbers[-2] if asked == "previous" else int(asked)
    if number not in numbers:
        kept = ", ".join(map(str, numbers)) or "none"
        raise HearthError(f"The stack has no revision {number}. These are kept: {kept}.")
    return session.ledger.revision(number)


def _parameters(before: Revision, after: Revision) -> Iterator[str]:
    for name in changed_parameters(before, after):
        values = [each.parameters.get(name) for each in (before, after)]
        old, new = (MASK if has_secret(values) else brief(shown(value)) for value in values)
        yield f"The parameter {name} went from {old} to {new}."


def _authors(session: Session, before: Revision, after: Revision) -> Iterator[str]:
    first, last = sorted([before.number, after.number])
    for entry in history_facts(session.stack.history):
        if first < entry["revision"] <= last:
            by, message = entry["by"] and f" by {entry['by']}", entry["message"] and f": {entry['message']}"
            yield f"Revision {entry['revision']} is a {entry['action']} of {entry['created_at']}{by}{message or '.'}"


class _Comparison:
    def __init__(self, session: Session, before: Revision, after: Revision) -> None:
        self._context, self._before, self._after = session.context(offline=True), before.records, after.records
        self._wording = Wording([*before.records, *after.records])
        for record in (*before.records, *after.records):
            self._context.index.add(record)

    def changes(self) -> list[Change]:
        staying = {record.key for record in self._after}
        by_key = {record.key: record for record in self._before}
        gone = {record.address: record for record in self._before if record.key not in staying}
        found: dict[str, Change] = {}
        types = {record.address: record.type for record in self._after}
        for new in sorted(self._after, key=lambda record: bool(record.owner)):
            change = self._change(by_key.get(new.key) or gone.pop(new.address, None), new)
            if change and not new.owner:
                found[new.address] = change
            elif change and new.owner and change.action != "move":
                owner = found.setdefault(new.owner, Change(new.owner, types[new.owner], "update"))
                self._add_part(owner, change)
        for old in gone.values():
            if not old.owner:
                stays = old.external or old.deletion_policy == "Retain"
                found.setdefault(old.address, Change(old.address, old.type, "delete", state_only=stays))
        return sorted(found.values(), key=lambda change: natural_order(change.address))

    def _add_part(self, owner: Change, part: Change) -> None:
        if owner.action != "create" and not any(each.name == "networks" for each in owner.properties):
            label = part.address.rpartition("@")[2]
            owner.properties += [replace(each, name=f"{label}.{each.name}") for each in part.properties]
            if part.action != "update":
                owner.reason = f"its {label} is a new one"

    def _change(self, old: Record | None, new: Record) -> Change | None:
        resource = resource_of(self._context, new)
        if old is None:
            initial = self._wording.initial(resource.type, new.properties)
            return Change(new.address, new.type, "create", properties=initial, state_only=new.external)
        if old.type != new.type:
            return Change(new.address, new.type, "replace", f"its type changed from {old.type}")
        was = resource_of(self._context, old)
        was.declared, properties = new.properties, self._differences(was, resource)
        was.changed = {each.name for each in properties}
        change = Change(new.address, new.type, "update", properties=properties)
        change.moved_from = old.address if old.address != new.address else None
        if old.id != new.id and not resource.type.moves:
            change.action = "replace"
        elif properties and resource.type.machine and resource.type.effect(was).action == "rebuild":
            change.action = "rebuild"
        elif not properties:
            return replace(change, action="move") if change.moved_from else None
        return change

    def _differences(self, old: Resource, new: Resource) -> list[PropertyChange]:
        before, after = old.record.properties, new.record.properties
        return [
            self._wording.change(old, name, before.get(name), after.get(name))
            for name, prop in new.type.properties.items()
            if not prop.internal and not same(prop, before.get(name), after.get(name))
        ]
