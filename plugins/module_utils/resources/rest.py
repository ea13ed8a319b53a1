"""The lifecycle of a plain object in Neutron, or in an API of the same shape, driven by the type's table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from ..values import reveal
from .base import ResourceType
from .collections import PORTS, Body, Collection, Source
from .comparing import same
from .markers import marker_of, unmarked
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import ObjectId, World

VALUE_SPECS = Prop("map", "update", default={}, api="", detaches=True)
TENANT = Prop()
QOS_POLICY = Prop(change="update", lookup="qos_policy", api="qos_policy_id", reset=None)
# Neutron stores these in lower case.
DNS_LABEL = Prop(change="update", reset="", canonical=str.lower)
_GO_WITH_THEIR_NETWORK = ("network:dhcp", "network:distributed", "network:floatingip_agent_gateway")
_FILLED_IN = "filled_in"
_SETTLES_WITHIN = 60
"""Seconds in which a change to a new object is taken for the service's own."""


def to_api(prop: Prop, value: Any) -> Any:
    if prop.fields and isinstance(value, dict):
        given = ((name, field) for name, field in prop.fields.items() if value.get(name) is not None)
        return {field.api or name: to_api(field, value[name]) for name, field in given if field.api != ""}
    if prop.item and isinstance(value, list):
        return [to_api(prop.item, item) for item in value]
    return value


def from_api(prop: Prop, value: Any) -> Any:
    if prop.fields and isinstance(value, dict):
        return {name: from_api(field, value.get(field.api or name)) for name, field in prop.fields.items()}
    if prop.item and isinstance(value, list):
        return [from_api(prop.item, item) for item in value]
    return value


def ports_in_the_way(ports: Iterable[Body]) -> dict[ObjectId, str]:
    return {
        ("port", port["id"]): f"port {port['id']} (owner {port['device_owner'] or 'none'}, "
        f"device {port['device_id'] or 'none'}, project {port.get('project_id')})"
        for port in ports
        if port["device_owner"] not in _GO_WITH_THEIR_NETWORK
    }


def ports_matching(subject: Subject, **filters: Any) -> dict[ObjectId, str]:
    ports = PORTS.search(subject.cloud, **filters)
    if any(kind == "loadbalancer" for kind, _ in subject.world.outlook.doomed):
        # An amphora's ports are in Octavia's project, and Nova deletes them only after the balancer has gone.
        ports = [port for port in ports if port.get("project_id") == subject.body.get("project_id")]
    return ports_in_the_way(ports)


def _is_granted(subject: Subject, action: str) -> bool:
    grants = (reveal(each.properties) for each in subject.world.records() if each.type == "OS::Neutron::RBACPolicy")
    return any((grant["object_id"], grant["action"]) == (subject.id, action) for grant in grants)


def _was_edited(subject: Subject) -> bool:
    """Since it was made. A run may take up a create days after the one that sent it was killed."""
    if subject.record.saved is not None:
        return True
    made, changed = subject.body.get("created_at"), subject.body.get("updated_at")
    if not (subject.data.get("resent") and made and changed):
        return False
    return (datetime.fromisoformat(changed) - datetime.fromisoformat(made)).total_seconds() > _SETTLES_WITHIN


class RestType(ResourceType):
    service: str | None = "network"
    collection: Collection
    counts_as: str | None = None
    """Its name in `cloud.quotas`."""
    named = True
    """Gets a default name."""
    affects: Mapping[str, tuple[str, ...]] = {}
    """The attributes that a property alters, beside `show` and the one of its own name."""
    extensions: dict[str, str] = {
        "allowed_address_pairs": "allowed-address-pairs",
        "availability_zone_hints": "network_availability_zone",
        "binding:vnic_type": "binding",
        "dns_domain": "dns-integration",
        "dns_name": "dns-integration",
        "port_security_enabled": "port-security",
        "propagate_uplink_status": "uplink-status-propagation",
        "security_groups": "security-group",
        "stateful": "stateful-security-group",
        "tags": "standard-attr-tag",
    }
    """By property, the extension without which Neutron refuses it."""

    def source(self, subject: Subject) -> Collection:
        """Overridden where the collection's path holds a parent's id."""
        return self.collection

    def _sent(self) -> Iterator[tuple[str, Prop]]:
        for name, prop in self.properties.items():
            if prop.api != "" and prop.change != "nothing" and not prop.refused and not prop.internal:
                yield name, prop

    def _description(self, subject: Subject) -> str:
        given = subject.properties.get("description") or (subject.properties.get("value_specs") or {}).get(
            "description"
        )
        return subject.marker.description(given)

    def vet(self, subject: Subject) -> None:
        for name in sorted(self.extensions.keys() & (subject.changed if subject.record.id else self.properties.keys())):
            is_given = subject.properties[name] not in (None, self.properties[name].default)
            if is_given and not self._lacks(subject, self.extension) and self._lacks(subject, self.extensions[name]):
                raise Invalid(
                    f"property {name} needs Neutron's extension '{self.extensions[name]}', which this cloud lacks. "
                    f"Leave the property out",
                    name,
                )

    def _lacks(self, subject: Subject, extension: str | None) -> bool:
        return extension is not None and subject.cloud.has("network") and not subject.cloud.has_extension(extension)

    def quota(self, subject: Subject) -> dict[str, int]:
        return {self.counts_as: 1} if self.counts_as else {}

    def unsettled(self, subject: Subject) -> set[str]:
        if "value_specs" in subject.changed:
            return super().unsettled(subject)
        altered = {self.properties[name].api or name for name in subject.changed}
        altered.update(attribute for name in subject.changed for attribute in self.affects.get(name, ()))
        return altered | {"show"} if subject.changed else set()

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [self.source(subject).location(subject.id)]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(self.source(Subject(world, self, record, record.properties)), record.id)] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(self.source(subject), subject.id)

    def find(self, subject: Subject) -> list[Body]:
        found = self.source(subject).search(subject.cloud, description=self._description(subject))
        return [body for body in found if marker_of(body) == subject.marker]

    def marked(self, world: World) -> list[Body]:
        return self.collection.search(world.cloud, project_id=world.cloud.project_id, fields=["id", "description"])

    def read(self, subject: Subject) -> Properties:
        body = unmarked(subject.body)
        observed = {
            name: from_api(prop, body[prop.api or name])
            for name, prop in self._sent()
            if prop.change == "update" and (prop.api or name) in body
        }
        for name, value in subject.data.get(_FILLED_IN, {}).items():
            prop = self.properties[name]
            if name in observed and subject.properties[name] == prop.default and same(prop, observed[name], value):
                observed[name] = prop.default
        if "name" in observed and body["name"] == subject.name:
            observed["name"] = subject.properties["name"]
        if "description" in observed and subject.body["description"] == self._description(subject):
            observed["description"] = subject.properties["description"]
        if "tags" in self.properties and "tags" in body:
            observed["tags"] = body["tags"]
        # A grant shows as one of these flags, and clearing the flag would delete the grant.
        for name, action in (("shared", "access_as_shared"), ("router_external", "access_as_external")):
            if observed.get(name) and subject.properties[name] == subject.before[name] and _is_granted(subject, action):
                del observed[name]
        return observed

    def request(self, subject: Subject) -> Body:
        """The body of the create call."""
        given = subject.properties
        body = {prop.api or name: to_api(prop, given[name]) for name, prop in self._sent() if given[name] is not None}
        if self.named:
            body["name"] = subject.name
        return body | (given.get("value_specs") or {}) | {"description": self._description(subject)}

    def create(self, subject: Subject) -> Body:
        source = self.source(subject)
        made: Body = source.api(subject.cloud).post(source.path, {source.singular: self.request(subject)})
        return self._heard(subject, made[source.singular])

    def _heard(self, subject: Subject, body: Body) -> Body:
        subject.live = subject.world.note(self.source(subject), body["id"], body)
        return body

    def _note_filled_in(self, subject: Subject) -> None:
        """What the service put in place of one of the table's defaults counts as that default from now on."""
        if subject.live is None or subject.record.phase != "creating" or _was_edited(subject):
            return
        filled = {
            name: value
            for name, value in RestType.read(self, subject).items()
            if (prop := self.properties[name]).default is not None
            and not prop.additive
            and subject.properties[name] == prop.default
            and not same(prop, value, prop.default)
        }
        if filled:
            subject.data[_FILLED_IN] = filled

    def settle(self, subject: Subject) -> None:
        self._note_filled_in(subject)
        # Tags in a create are refused or dropped.
        if subject.properties.get("tags") and self.properties["tags"].api == "":
            self._set_tags(subject, subject.properties["tags"])

    def amendment(self, subject: Subject) -> Body:
        """The body of the update call."""
        targets = subject.targets()
        for name, value in subject.data.get(_FILLED_IN, {}).items():
            if name in targets and targets[name] == self.properties[name].default:
                targets[name] = value
        body = {prop.api or name: to_api(prop, targets[name]) for name, prop in self._sent() if name in targets}
        if "name" in subject.changed and self.named:
            body["name"] = subject.name
        if "value_specs" in subject.changed:
            earlier = [reveal(value) or {} for value in subject.declared_values("value_specs")]
            specs = subject.properties["value_specs"]
            body |= {key: value for key, value in specs.items() if any(old.get(key) != value for old in earlier)}
        if "description" in subject.changed or "description" in body:
            body["description"] = self._description(subject)
        return body

    def put(self, subject: Subject, body: Body) -> None:
        source = self.source(subject)
        self._heard(
            subject, source.api(subject.cloud).put(source.url(subject.id), {source.singular: body})[source.singular]
        )

    def update(self, subject: Subject) -> None:
        if body := self.amendment(subject):
            self.put(subject, body)
        if "tags" in subject.changed and self.properties["tags"].api == "":
            self._set_tags(subject, subject.target("tags"))

    def _set_tags(self, subject: Subject, tags: list[str]) -> None:
        source = self.source(subject)
        source.api(subject.cloud).put(f"{source.url(subject.id)}/tags", {"tags": sorted(set(tags))})
        self._heard(subject, subject.body | {"tags": sorted(set(tags))})

    def delete(self, subject: Subject) -> None:
        source = self.source(subject)
        source.api(subject.cloud).delete(source.url(subject.id))

    def mark(self, subject: Subject) -> None:
        if marker_of(subject.body) != subject.marker:
            self.put(subject, {"description": subject.marker.description(unmarked(subject.body).get("description"))})

    def unmark(self, subject: Subject) -> None:
        if marker_of(subject.body):
            self.put(subject, {"description": unmarked(subject.body)["description"]})
