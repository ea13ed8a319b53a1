"""The option `import`, before the plan: what it still asks for, and whether another stack has that."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..model.context import Context
from ..model.index import RecordIndex
from ..model.link_index import Link
from ..model.markers import stack_label
from ..model.resource import Resource, resource_of
from ..model.resource_type import ResourceType
from ..plan.addresses import is_within, renamed
from ..plan.arrivals import Arrivals, Wanted, ends_of, places_of
from ..plan.goal import Goal, ImportSource, Operation
from ..plan.planner import Planner
from ..plan.protection import covering
from ..plan.steps import Plan
from ..state.records import GroupState, Record, Stack
from ..template.expansion import Expansion
from ..text import printable
from .messages import some
from .neighbours import Neighbours
from .session import Session

_FEW = 3


def _own(stack: Stack) -> list[Record]:
    return [record for record in stack.records.values() if not record.external]


def _is_done(stack: Stack, address: str, source: ImportSource) -> bool:
    """An entry stays in a playbook after it is done, whatever has become of the object since."""
    if not (source.stack and str(source) in stack.imported):
        return False
    return any(is_within(record.address, address) for record in _own(stack))


def stacks_to_lock(session: Session) -> set[str]:
    """Those that the run may take objects from, or give objects back to."""
    stack = session.stack
    asked = {
        source.stack for address, source in session.request.imports.items() if not _is_done(stack, address, source)
    }
    begun = {record.incoming.stack for record in stack.records.values() if record.incoming}
    return (asked | begun) - {"", stack.name}


class _Entries:
    """The option's entries, as the single objects that are yet to come."""

    def __init__(self, session: Session, goal: Goal) -> None:
        self._session, self._stack = session, session.stack
        self.wanted: dict[str, Wanted] = {}
        self.groups: dict[str, GroupState] = {}
        self.parts: list[tuple[str, Record]] = []
        """Those of the servers that come from other stacks."""
        own = {(record.address, record.id) for record in _own(self._stack)}
        held = {address for address, _ in own}
        for address, source in goal.imports.items():
            again = str(source) in self._stack.imported
            if source.stack and not _is_done(self._stack, address, source):
                self._from_stack(address, source)
            elif source.id and (address, source.id) not in own and not (again and address in held):
                self._add(address, Wanted(source.id, source.id, optional=again))

    def _add(self, address: str, wanted: Wanted) -> None:
        if (other := self.wanted.setdefault(address, wanted)) is not wanted:
            raise HearthError(printable(f"import gives '{address}' both {other.source} and {wanted.source}."))

    def _from_stack(self, address: str, source: ImportSource) -> None:
        text, moves = str(source), {source.address: address}
        if source.stack == self._stack.name:
            raise HearthError(printable(f"import names {text}, which is this stack. To rename, use the option moved."))
        giver = self._session.givers[source.stack]
        inside = [each for each in giver.stack.records.values() if is_within(each.address, source.address)]
        records = [each for each in inside if not (each.external or each.retired or each.phase == "gone")]
        begun = any(each.incoming and each.incoming.source == text for each in self._stack.records.values())
        groups = {
            at: state
            for at, state in (giver.base.groups if giver.base else {}).items()
            if is_within(at, source.address)
        }
        self.groups |= {renamed(at, moves): copy.deepcopy(state) for at, state in groups.items()}
        if not records and text in self._stack.imported:
            for at, id in self._stack.imported[text].items():
                self._add(at, Wanted(id, text, optional=True))
        elif not (records or begun or groups):
            raise HearthError(printable(f"import names {text}, but {_why_not(giver, source, inside)}"))
        if records and (reason := _why_it_gives_nothing(giver.stack)):
            raise HearthError(printable(f"import names {text}, and nothing was changed: {reason}."))
        for record in records:
            if record.owner and record.address != source.address:
                self.parts.append((source.stack, record))
                continue
            self._add(renamed(record.address, moves), Wanted(str(record.id), text, former=(source.stack, record)))
            if covering(record.address, giver.stack.protect):
                self._session.console.warn(
                    f"The stack '{source.stack}' protects {source.address}. That ends with the import: to keep it "
                    f"protected, name {address} in this stack's protect."
                )


def _why_it_gives_nothing(stack: Stack) -> str | None:
    if stack.pending or stack.status.startswith("DELETE"):
        return (
            f"the last run of the stack '{stack.name}' did not finish. Finish that run, or undo it with stack_rollback"
        )
    if stack.suspension:
        return f"the stack '{stack.name}' is suspended. Resume it first"
    if stack.adopted and not stack.adopted["released"]:
        return f"Heat still holds the stack '{stack.name}'. First run stack_adopt with release: true"
    return None


def _why_not(giver: Session, source: ImportSource, inside: list[Record]) -> str:
    if not giver.exists:
        return f"there is no such stack in {giver.ledger.store.location}."
    if taker := next((each.given_to for each in inside if each.given_to), None):
        return f"the stack '{taker}' has taken that."
    if inside:
        return "that stack does not own it."
    known = [record.address for record in _own(giver.stack)]
    return f"that stack has no such address.{did_you_mean(source.address, known)}"


def _may_import_unasked(session: Session, goal: Goal) -> bool:
    """By a dropped `external_id`, a link to an imported object, or a rollback to a revision that had imported."""
    base, records = session.base, [*session.stack.records.values(), *(goal.revision.records if goal.revision else ())]
    if base and goal.bundle and not (session.stack.pending or goal.revision) and base.bundle == goal.bundle.to_data():
        return False
    return any(record.external or record.data.get("imported") for record in records)


def bring_in(session: Session, goal: Goal, context: Context, expansion: Expansion | None) -> Goal:
    """Adds a record to the stack, in memory, for each object that the goal imports."""
    if expansion is None or goal.undoing or goal.only_new or goal.aim is not None:
        return goal
    entries, stack = _Entries(session, goal), session.stack
    goal = replace(goal, imported_groups=entries.groups)
    if not (entries.wanted or _may_import_unasked(session, goal)):
        return goal
    _read_ahead(context, goal, expansion, entries.wanted)
    offered = {
        place: (name, record)
        for name, giver in session.givers.items()
        for record in _own(giver.stack)
        if not record.retired
        for place in places_of(resource_of(context, record))
    }
    found = Arrivals(context, entries.wanted, offered).find(goal, stack, session.base, expansion)
    # The search has left its own records and guesses there.
    context.index = RecordIndex(context.types)
    _refuse_halves(session, entries, found)
    refuse_if_owned(session, found)
    stack.records |= {each.record.key: each.record for each in found}
    return goal


def _read_ahead(context: Context, goal: Goal, expansion: Expansion, wanted: dict[str, Wanted]) -> None:
    """With one list for each kind. A plan with no cloud tells which kinds those are."""
    if len(wanted) <= _FEW:
        return
    offline = Context(context.stack_name, None, lambda sentence: None, context.types)
    sketch = Goal(Operation.DEPLOY, None, imports=goal.imports, imported_groups=goal.imported_groups)
    try:
        steps = Planner(sketch, Stack(context.stack_name, ""), None, offline, expansion).plan().steps
    except HearthError:
        return  # The plan says what is wrong with the template, if anything is.
    by_type: defaultdict[ResourceType, list[str]] = defaultdict(list)
    for address in wanted.keys() & steps.keys():
        by_type[steps[address].type].append(wanted[address].id)
    for type, ids in by_type.items():
        if type.service and context.cloud.has(type.service):
            type.importer.read_before_marked(context, ids)


def _refuse_halves(session: Session, entries: _Entries, found: list[Resource]) -> None:
    """A server and its ports change stacks together."""
    taken = {(each.stack, each.key) for resource in found if (each := resource.record.incoming)}
    for name, part in entries.parts:
        if (name, part.key) not in taken and not session.types.named(part.type).importer.found_by_ends:
            raise HearthError(
                printable(
                    f"{part.owner} of the stack '{name}' has the port {part.id}, which the template does not give it. "
                    f"List each of its networks."
                )
            )
    for name, giver in session.givers.items():
        records = _own(giver.stack)
        going = {record.address for record in records if (name, record.key) in taken}
        if stray := next(
            (each for each in records if each.address in going and each.owner not in (None, *going)), None
        ):
            raise HearthError(printable(f"{stray.address} of the stack '{name}' can be taken only with {stray.owner}."))


def _links_of(resource: Resource) -> Iterable[Link]:
    return resource.type.links.declared_links(resource)


def refuse_if_owned(session: Session, found: Iterable[Resource]) -> None:
    """Not every object can carry a marker, so the other stacks' states are asked too."""
    found = list(found)
    by_id = [each for each in found if each.type.service and each.record.incoming and not each.record.incoming.stack]
    if not by_id:
        return
    taken = {(incoming.stack, incoming.key) for each in found if (incoming := each.record.incoming)}
    ends = {end for each in by_id for link in _links_of(each) for end in link[1:]}
    unreadable: list[str] = []
    owners: dict[object, tuple[str, str]] = {}
    context, names = by_id[0].context, {}
    for other in Neighbours(session).others(unreadable):
        names[stack_label(other.name)] = other.name
        for record in _own(other):
            if not record.id or record.phase == "gone" or record.type not in session.types.by_name:
                continue
            theirs = resource_of(context, record)
            # A link has several spellings. Telling its ends may cost a read.
            is_near = (other.name, record.key) not in taken and ends & {record.id, *(id for _, id in ends_of(theirs))}
            places = [*places_of(theirs), *(_links_of(theirs) if is_near else ())]
            owners |= dict.fromkeys(places, (other.name, record.address))
    names |= {stack_label(name): name for name in unreadable}
    problems = []
    for resource in by_id:
        what, marker = resource.record.owner or resource.record.address, resource.type.importer.bearer_of(resource)
        if owner := next(filter(None, map(owners.get, (*places_of(resource), *_links_of(resource)))), None):
            problems.append(
                f"{what} belongs to the stack '{owner[0]}'. To take it from there, give import: "
                f"{{{what}: {{stack: {owner[0]}, address: {owner[1].partition('/@')[0]}}}}}."
            )
        elif marker and marker.label != context.label:
            problems.append(
                f"{what} carries the marker of the stack '{names.get(marker.label, marker.label)}', and no state that "
                f"this run can read lists it. Let that stack release it first."
            )
    if problems:
        raise HearthError(printable(" ".join(["Nothing was imported.", *list(dict.fromkeys(problems))[:10]])))
    if unreadable:
        session.console.warn(
            f"The state of {some(unreadable)} cannot be read, so what carries no marker may belong there."
        )


def note_imports(stack: Stack, plan: Plan) -> None:
    """At the commit."""
    noted: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for record in (each.record for each in plan.arriving()):
        if record.incoming and record.incoming.source and record.id:
            noted[record.incoming.source][record.address] = record.id
    stack.imported = stack.imported | noted
