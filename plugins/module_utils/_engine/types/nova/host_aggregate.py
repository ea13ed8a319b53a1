"""Host aggregates."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from ...cloud.catalog import COMPUTE
from ...cloud.endpoint import Body, Keyed
from ...cloud.lost_replies import ensure
from ...model.context import Context
from ...model.facets import Claim
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import value_to_send
from ...values import reveal
from ..shared.known_by_name import NamedLater, UniqueName
from ..shared.offerings import spec_texts

_ZONE, _HOST = "availability_zone", "host: in one zone"


def _hosts(resource: Resource) -> list[Any]:
    return hosts if isinstance(hosts := resource.properties["hosts"], list) else []


class HostAggregate(UniqueName, NamedLater):
    name = "OS::Nova::HostAggregate"
    kind = "aggregate"
    service = "compute"
    endpoint = Keyed(COMPUTE, "/os-aggregates", "aggregate", "aggregates", "host aggregate")
    properties = {
        "name": Prop(change="update", required=True, minimum=1, maximum=255),
        _ZONE: Prop(change="update", reset=None),
        "hosts": Prop(
            "list", "update", default=[], item=Prop(lookup="host"), api="", unordered=True, additive=True, detaches=True
        ),
        "metadata": Prop("map", "update", default={}, api="", additive=True, canonical=spec_texts),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        metadata, hosts = reveal(properties["metadata"]), properties["hosts"]
        if isinstance(metadata, dict) and _ZONE in metadata:
            raise Invalid(f"give {_ZONE} as a property, not in metadata", "metadata")
        if isinstance(hosts, list):
            hosts = [host for index, host in enumerate(hosts) if host not in hosts[:index]]
        return properties | {"hosts": hosts, _ZONE: properties[_ZONE] or None}

    def effect(self, resource: Resource) -> Effect:
        """Nova takes no aggregate out of its zone."""
        leaves = _ZONE in resource.changed and not value_to_send(resource, _ZONE)
        return Effect("replace", {_ZONE}) if leaves else Effect()

    def wants(self, resource: Resource) -> Iterable[Claim]:
        zone = resource.properties[_ZONE]
        return [*super().wants(resource), *((_HOST, host, zone) for host in _hosts(resource) if zone)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """It keeps its hosts out of every other zone."""
        body, planned = resource.live or {}, resource.outlook.planned.items()
        zones = {each.properties[_ZONE] for (kind, _), each in planned if kind == self.kind} - {None, body.get(_ZONE)}
        hosts = body["hosts"] if body.get(_ZONE) else ()
        return [*super().wants(resource), *((_HOST, host, zone) for host in hosts for zone in zones)]

    def keeps_claim(self, resource: Resource, claim: Claim) -> bool:
        if claim[0] != _HOST:
            return super().keeps_claim(resource, claim)
        return claim[1] in _hosts(resource) and _ZONE not in resource.changed

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        super().release(resource, claims)
        self._set_hosts(resource, set(resource.body["hosts"]) - {claim[1] for claim in claims if claim[0] == _HOST})

    def read(self, resource: Resource) -> Properties:
        metadata = {key: text for key, text in resource.body["metadata"].items() if key != _ZONE}
        return super().read(resource) | {"hosts": resource.body["hosts"], "metadata": metadata}

    def _heard(self, resource: Resource, body: Body) -> Body:
        """The reply to a create lacks these."""
        return super()._heard(resource, {"hosts": [], "metadata": {}} | body)

    def finish_create(self, resource: Resource) -> None:
        super().finish_create(resource)
        self._set_metadata(resource)
        self._set_hosts(resource, {*resource.body["hosts"], *_hosts(resource)})

    def update(self, resource: Resource) -> None:
        """The hosts that leave must not follow it into a new zone, nor those that join pass through the old one."""
        hosts = set(value_to_send(resource, "hosts"))
        self._set_hosts(resource, hosts.intersection(resource.body["hosts"]))
        super().update(resource)
        if "metadata" in resource.changed:
            self._set_metadata(resource)
        self._set_hosts(resource, hosts)

    def delete(self, resource: Resource) -> None:
        if resource.refresh():
            self._set_hosts(resource, set())
            super().delete(resource)

    def _act(self, resource: Resource, action: Body) -> None:
        resource.cloud.compute.post(f"{self.endpoint.url(resource.id)}/action", action, repeatable=True)

    def _set_metadata(self, resource: Resource) -> None:
        held, wanted = self.read(resource)["metadata"], spec_texts(value_to_send(resource, "metadata"))
        if held != wanted:
            self._act(resource, {"set_metadata": {"metadata": dict.fromkeys(held) | wanted}})
            resource.refresh()

    def _set_hosts(self, resource: Resource, wanted: set[str]) -> None:
        def is_right(host: str) -> bool:
            return (host in (resource.refresh() or {"hosts": []})["hosts"]) == (host in wanted)

        if hosts := sorted(wanted.symmetric_difference(resource.body["hosts"])):
            for host in hosts:
                action = {"add_host" if host in wanted else "remove_host": {"host": host}}
                ensure(resource.waiter, partial(self._act, resource, action), partial(is_right, host))
            resource.refresh()
