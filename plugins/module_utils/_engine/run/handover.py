"""The writes of an import, which come before all others of the run: the other stack's state, then the markers."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError
from ..model.markers import Marker, stack_label
from ..model.resource import Resource, resource_of
from ..plan.arrivals import ends_of
from ..plan.observing import exists, observe
from ..plan.steps import Plan
from ..state.records import Event, Handover
from ..threads import side_by_side
from .importing import refuse_if_owned
from .neighbours import Neighbours
from .progress import Failure, Progress
from .recorder import now
from .session import Session
from .writing import Writer


def offer(session: Session, plan: Plan) -> None:
    """Each giver notes what is about to be taken, before this stack stores it: see `Neighbours.settle`."""
    for name, giver in session.givers.items():
        stack, context = giver.stack, giver.context(offline=True)
        coming = ((each.record.incoming, each.record.key) for each in plan.arriving())
        heirs = {incoming.key: key for incoming, key in coming if incoming and incoming.stack == name}
        own = [resource_of(context, record) for record in stack.records.values() if not record.external]
        by_id = {each.object_id: each.record.key for each in own}
        for link in (each for each in own if each.type.importer.found_by_ends):
            # A link between objects that all leave is no longer the giver's to cut.
            ends = [by_id[end] for end in ends_of(link) if end in by_id]
            if ends and heirs.keys() >= set(ends):
                heirs.setdefault(link.record.key, heirs[ends[0]])
        leaving = [each.record for each in own if each.record.key in heirs]
        for record in leaving:
            stack.given[record.key] = Handover(
                session.stack.name, heirs[record.key], record.address, record.id, stack.revision
            )
            stack.records[record.key] = replace(record, external=True, given_to=session.stack.name)
            stack.events.append(Event(now(), record.address, "TAKEN", f"by the stack '{session.stack.name}'"))
        if leaving:
            giver.ledger.save(stack)


def take_over(session: Session, plan: Plan, writer: Writer, progress: Progress) -> list[Failure]:
    """The records are stored by now. So of two stacks that import one object at once, at least one sees the other."""
    records = [record for each in plan.arriving() if (record := writer.recorder.get(each.record.key))]
    if not records:
        return []
    writer.context.cache.forget_all()
    resources = [each for each in observe(writer.context, records) if each.record.saved is None]
    refuse_if_owned(session, filter(exists, resources))

    def mark(resource: Resource) -> Failure | None:
        try:
            with progress.of(resource.record.address, resource.record.type, "import", "importing", "imported"):
                _mark(resource)
                writer.note(resource)
        except Failure as failure:
            return failure
        return None

    return list(filter(None, side_by_side(mark, resources, writer.context.cloud.concurrency)))


def _mark(resource: Resource) -> None:
    importer, incoming = resource.type.importer, resource.record.incoming
    if not exists(resource):
        raise HearthError("it was deleted by someone else")
    if incoming and incoming.stack:
        importer.take_from(resource, Marker(stack_label(incoming.stack), incoming.key))
    else:
        importer.take_over(resource)
    for source, id in resource.type.watches(resource) if resource.type.machine else ():
        resource.cache.forget(source, id)


def forget_unwanted_returns(session: Session) -> None:
    """An object goes back to no stack that has dropped it meanwhile, or has been deleted."""

    def is_awaited(name: str, key: str) -> bool:
        theirs = session.givers[name].stack.records.get(key)
        return theirs is not None and not theirs.retired and theirs.given_to == session.stack.name

    for key, record in session.stack.records.items():
        if (incoming := record.incoming) and incoming.stack and not is_awaited(incoming.stack, incoming.key):
            session.stack.records[key] = replace(record, incoming=replace(incoming, is_awaited=False))


def settle_givers(session: Session) -> None:
    """After the run, and with the locks still held. A giver that is not told finds out by itself."""
    neighbours = Neighbours(session)
    for name, giver in session.givers.items():
        try:
            if neighbours.settle(giver.stack):
                giver.ledger.save(giver.stack)
        except HearthError as error:
            session.console.warn(f"The stack '{name}' was not told how the import ended, and will find out: {error}")
