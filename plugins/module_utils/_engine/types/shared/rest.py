"""The lifecycle of a plain object in Neutron, or in an API of the same shape, driven by the type's table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import PORTS
from ...model.comparing import same
from ...model.context import Context
from ...model.facets import HasMarker
from ...model.importer import Importer, Origin
from ...model.index import ObjectId
from ...model.markers import marker_of, unmarked
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import own_values, value_to_send, values_to_send
from ...values import reveal

VALUE_SPECS = Prop("map", "update", default={}, api="", detaches=True)
TENANT = Prop(lookup="project", literals=("",))
QOS_POLICY = Prop(change="update", lookup="qos_policy", api="qos_policy_id", reset=None)
# Neutron stores these in lower case.
DNS_LABEL = Prop(change="update", reset="", canonical=str.lower)
_GO_WITH_THEIR_NETWORK = ("network:dhcp", "network:distributed", "network:floatingip_agent_gateway")
_OWN_CHANGES_WITHIN = 60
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


def ports_matching(resource: Resource, **filters: Any) -> dict[ObjectId, str]:
    ports = PORTS.search(resource.cloud, **filters)
    if any(kind == "loadbalancer" for kind, _ in resource.outlook.doomed):
        # An amphora's ports are in Octavia's project, and Nova deletes them only after the balancer has gone.
        ports = [port for port in ports if port.get("project_id") == resource.body.get("project_id")]
    return ports_in_the_way(ports)


def _is_granted(resource: Resource, action: str) -> bool:
    grants = (reveal(each.properties) for each in resource.index.records() if each.type == "OS::Neutron::RBACPolicy")
    return any((grant["object_id"], grant["action"]) == (resource.id, action) for grant in grants)


def _was_edited(resource: Resource) -> bool:
    """Since it was made. A run may take up a create days after the one that sent it was killed."""
    if resource.record.saved is not None:
        return True
    made, changed = resource.body.get("created_at"), resource.body.get("updated_at")
    if not (resource.data.get("resent") and made and changed):
        return False
    return (datetime.fromisoformat(changed) - datetime.fromisoformat(made)).total_seconds() > _OWN_CHANGES_WITHIN


def note_long_description(resource: Resource) -> None:
    text = unmarked(resource.live or {}).get("description")
    if text and not resource.marker.description(text).startswith(text):
        resource.data["long_description"] = text


def uncut_description(resource: Resource) -> Any:
    """Without the marker, and with the end that had to make room for it."""
    text, whole = unmarked(resource.body)["description"], resource.data.get("long_description")
    return whole if whole and resource.marker.description(whole) == resource.body["description"] else text


class RestType(ResourceType, HasMarker, Importer):
    service: str | None = "network"
    endpoint: Endpoint
    counts_as: str | None = None
    """Its name in `cloud.quotas`."""
    can_double = True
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

    def source(self, resource: Resource) -> Endpoint:
        """Overridden where the collection's path holds a parent's id."""
        return self.endpoint

    def _sent(self) -> Iterator[tuple[str, Prop]]:
        for name, prop in self.properties.items():
            if prop.api != "" and prop.change != "nothing" and not prop.refused and not prop.internal:
                yield name, prop

    def _description(self, resource: Resource) -> str:
        given, specs = resource.properties, resource.properties.get("value_specs") or {}
        return resource.marker.description(given.get("description") or specs.get("description"))

    def vet(self, resource: Resource) -> None:
        for name in sorted(
            self.extensions.keys() & (resource.changed if resource.record.id else self.properties.keys())
        ):
            is_given = resource.properties[name] not in (None, self.properties[name].default)
            if is_given and not self._lacks(resource, self.extension) and self._lacks(resource, self.extensions[name]):
                raise Invalid(
                    f"property {name} needs Neutron's extension '{self.extensions[name]}', which this cloud lacks. "
                    f"Leave the property out",
                    name,
                )

    def _lacks(self, resource: Resource, extension: str | None) -> bool:
        return extension is not None and resource.cloud.has("network") and not resource.cloud.has_extension(extension)

    def quota(self, resource: Resource) -> dict[str, int]:
        return {self.counts_as: 1} if self.counts_as else {}

    def altered_attributes(self, resource: Resource) -> set[str]:
        if "value_specs" in resource.changed:
            return super().altered_attributes(resource)
        altered = {self.properties[name].api or name for name in resource.changed}
        altered.update(attribute for name in resource.changed for attribute in self.affects.get(name, ()))
        return altered | {"show"} if resource.changed else set()

    def find(self, resource: Resource) -> list[Body]:
        found = self.source(resource).search(resource.cloud, description=self._description(resource))
        return [body for body in found if marker_of(body) == resource.marker]

    def marked(self, context: Context) -> list[Body]:
        return self.endpoint.search(context.cloud, project_id=context.cloud.project_id, fields=["id", "description"])

    def read(self, resource: Resource) -> Properties:
        body = unmarked(resource.body)
        observed = {
            name: from_api(prop, body[prop.api or name])
            for name, prop in self._sent()
            if prop.change == "update" and (prop.api or name) in body
        }
        for name, value in resource.data.get("filled_in", {}).items():
            prop = self.properties[name]
            if name in observed and resource.properties[name] == prop.default and same(prop, observed[name], value):
                observed[name] = prop.default
        if "name" in observed and body["name"] == resource.name:
            observed["name"] = resource.properties["name"]
        if "description" in observed and resource.body["description"] == self._description(resource):
            observed["description"] = resource.properties["description"]
        if "tags" in self.properties and "tags" in body:
            observed["tags"] = body["tags"]
        # A grant shows as one of these flags, and clearing the flag would delete the grant.
        for name, action in (("shared", "access_as_shared"), ("router_external", "access_as_external")):
            if (
                observed.get(name)
                and resource.properties[name] == resource.applied[name]
                and _is_granted(resource, action)
            ):
                del observed[name]
        return observed

    def request(self, resource: Resource) -> Body:
        """The body of the create call."""
        given = resource.properties
        body = {prop.api or name: to_api(prop, given[name]) for name, prop in self._sent() if given[name] is not None}
        if self.named:
            body["name"] = resource.name
        return body | (given.get("value_specs") or {}) | {"description": self._description(resource)}

    def create(self, resource: Resource) -> Body:
        return self._heard(resource, self.source(resource).create(resource.cloud, self.request(resource)))

    def _heard(self, resource: Resource, body: Body) -> Body:
        resource.live = resource.cache.note(self.source(resource), body["id"], body)
        return body

    def _note_filled_in(self, resource: Resource) -> None:
        """What the service put in place of one of the table's defaults counts as that default from now on."""
        if resource.live is None or resource.record.phase != "creating" or _was_edited(resource):
            return
        filled = {
            name: value
            for name, value in RestType.read(self, resource).items()
            if (prop := self.properties[name]).default is not None
            and not prop.additive
            and resource.properties[name] == prop.default
            and not same(prop, value, prop.default)
        }
        if filled:
            resource.data["filled_in"] = filled

    def finish_create(self, resource: Resource) -> None:
        self._note_filled_in(resource)
        # Tags in a create are refused or dropped.
        if resource.properties.get("tags") and self.properties["tags"].api == "":
            self._set_tags(resource, resource.properties["tags"])

    def amendment(self, resource: Resource) -> Body:
        """The body of the update call."""
        targets = values_to_send(resource)
        for name, value in resource.data.get("filled_in", {}).items():
            if name in targets and targets[name] == self.properties[name].default:
                targets[name] = value
        body = {prop.api or name: to_api(prop, targets[name]) for name, prop in self._sent() if name in targets}
        if "name" in resource.changed and self.named:
            body["name"] = resource.name
        if "value_specs" in resource.changed:
            earlier = [reveal(value) or {} for value in own_values(resource, "value_specs")]
            specs = resource.properties["value_specs"]
            body |= {key: value for key, value in specs.items() if any(old.get(key) != value for old in earlier)}
        if "description" in resource.changed or "description" in body:
            body["description"] = self._description(resource)
        return body

    def put(self, resource: Resource, body: Body) -> None:
        self._heard(resource, self.source(resource).update(resource.cloud, resource.id, body))

    def update(self, resource: Resource) -> None:
        if body := self.amendment(resource):
            self.put(resource, body)
        if "tags" in resource.changed and self.properties["tags"].api == "":
            self._set_tags(resource, value_to_send(resource, "tags"))

    def _set_tags(self, resource: Resource, tags: list[str]) -> None:
        source = self.source(resource)
        source.service(resource.cloud).put(f"{source.url(resource.id)}/tags", {"tags": sorted(set(tags))})
        self._heard(resource, resource.body | {"tags": sorted(set(tags))})

    def mark(self, resource: Resource) -> None:
        if marker_of(resource.body) != resource.marker:
            self.put(resource, {"description": resource.marker.description(unmarked(resource.body).get("description"))})

    def unmark(self, resource: Resource) -> None:
        if marker_of(resource.body):
            self.put(resource, {"description": uncut_description(resource)})

    def adopt(self, resource: Resource, origin: Origin) -> None:
        note_long_description(resource)

    def as_found(self, resource: Resource) -> Properties:
        body, specs = unmarked(resource.body), resource.properties.get("value_specs")
        found = {
            name: from_api(prop, body[prop.api or name])
            for name, prop in self._sent()
            if prop.change == "replace" and (prop.api or name) in body
        }
        if isinstance(specs, dict):
            # Neutron reads a number or a truth value from text.
            real = {
                key: body[key] for key in specs if key in body and str(body[key]).lower() != str(specs[key]).lower()
            }
            found["value_specs"] = specs | real
        return found

    def endpoint_by_id(self) -> Endpoint | None:
        return self.endpoint if type(self).source is RestType.source else None

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        body = (context.cache.get(self.endpoint, id) if self.endpoint_by_id() and id else None) or {}
        used = {"subnet": [ip["subnet_id"] for ip in body.get("fixed_ips", ())]}
        for name, prop in self.properties.items():
            value, kind = body.get(prop.api or name), (prop.item or prop).lookup
            if kind and value:
                used.setdefault(kind, []).extend(value if isinstance(value, list) else [value])
        return used
