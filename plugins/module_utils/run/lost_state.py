"""The way out when a stack's state is lost for good: its objects are known by their markers alone."""

from __future__ import annotations

from ..errors import HearthError
from ..plan.changes import Change, Preview, ShownPermit
from ..plan.hidden_servers import check_none_hidden
from ..resources.collections import PORTS, ROUTERS
from ..resources.markers import short_hash
from ..resources.routers import interfaces_of
from ..resources.subject import Subject
from ..state.model import Record
from .approval import require_approval
from .ownership import marked_objects
from .request import Outcome
from .session import Session

# With no record of what depended on what, kinds go in an order that always works.
_ORDER = ("Octavia", "Server", "FloatingIP", "Trunk", "Router", "Port", "Volume", "Subnet", "SecurityGroup", "Net")


def _rank(subject: Subject) -> int:
    words = subject.type.name.split("::")
    return next((rank for rank, word in enumerate(_ORDER) if word in words), len(_ORDER))


def _disconnect(router: Subject) -> None:
    network = router.cloud.network
    if router.body.get("routes"):
        network.put(ROUTERS.url(router.id), {"router": {"routes": []}})
    for port in interfaces_of(router):
        network.put(f"{ROUTERS.url(router.id)}/remove_router_interface", {"port_id": port["id"]})


def dispose(session: Session, delete: bool) -> Outcome:
    world, subjects = session.world(), []
    for type, body in marked_objects(world, thorough=True):
        properties = {name: prop.default for name, prop in type.properties.items()}
        record = Record(body["id"], body["id"], type.name, body["id"], "ready", committed=True, properties=properties)
        subjects.append(Subject(world, type, record, properties))
    subjects.sort(key=_rank)
    check_none_hidden(world, PORTS.read_many(world.cloud, [s.id for s in subjects if s.type.kind == "port"]).values())
    reason = "found by its marker" if delete else "only forgotten: it loses its marker"
    changes = [
        Change(each.id, each.type.name, "delete", reason, delete and each.type.holds_data, reversible=False)
        for each in subjects
    ]
    for change, subject in zip(changes, subjects, strict=True) if delete else ():
        change.permits.append(ShownPermit("delete", None, change.type, subject.id, before_commit=True))
        session.cloud.gate.allow(["delete", "detach"], subject.type.locations(subject))
    preview = Preview(session.stack.name, changes, digest=short_hash(delete, sorted(each.id for each in subjects)))
    require_approval(session, preview.digest)
    if subjects:
        session.console.warn("Keypairs, server groups and containers carry no marker: look for this stack's by hand.")
    for subject in subjects if not session.request.check_mode else ():
        if subject.refresh() is None:
            continue
        session.console.progress(f"{subject.id} ({subject.type.name}): {'deleting' if delete else 'leaving it'}")
        try:
            if delete and subject.type.kind == "router":
                _disconnect(subject)
            if subject.type.kind == "server":
                subject.data["made_volumes"] = [each.id for each in subjects]
            (subject.type.delete if delete else subject.type.unmark)(subject)
        except HearthError as error:
            raise HearthError(f"{subject.type.name} {subject.id}: {error}") from error
    return Outcome(bool(subjects), preview=preview)
