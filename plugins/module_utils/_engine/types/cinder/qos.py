"""QoS specs, and their association with volume types."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import KINDS
from ...cloud.lost_replies import ensure
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasLinks, HasOrder
from ...model.importer import Origin
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import value_to_send, values_given
from ...values import reveal
from ..shared.known_by_name import UniqueName
from ..shared.link import LinkType, may_take
from ..shared.offerings import spec_texts
from .volume_type import VolumeType

_SPECS, _TYPES = KINDS["qos_specs"], VolumeType.endpoint
_QOS, _USUAL_CONSUMER = "QoS association", "back-end"


class QoSSpecs(UniqueName, HasLinks):
    name = "OS::Cinder::QoSSpecs"
    kind = "qos_specs"
    service = "block-storage"
    endpoint = _SPECS
    # Heat fails in an update that leaves the specs as they are.
    renewed_by_heat = True
    properties = {
        "name": Prop(maximum=255),
        "specs": Prop("map", "update", required=True, api="", additive=True, canonical=spec_texts),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        specs = given if isinstance(given := reveal(properties["specs"]), dict) else {}
        if "name" in specs:
            raise Invalid("specs cannot have the key 'name'", "specs")
        if isinstance(consumer := specs.get("consumer"), str) and consumer not in ("front-end", "back-end", "both"):
            raise Invalid("the consumer in specs is not one of front-end, back-end, both", "specs")
        return properties

    def read(self, resource: Resource) -> Properties:
        """Cinder keeps the consumer beside the specs."""
        consumer, wanted = resource.body["consumer"], resource.properties["specs"]
        is_told = consumer != _USUAL_CONSUMER or (isinstance(wanted, dict) and "consumer" in wanted)
        return {"specs": resource.body["specs"] | ({"consumer": consumer} if is_told else {})}

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        links = resource.outlook.links
        return {link: "" for link in links.of_kind(_QOS, links.holders) if link[1] == resource.id}

    def reserve(self, resource: Resource) -> None:
        if self.namesakes(resource):
            raise self.taken(resource)

    def find(self, resource: Resource) -> list[Body]:
        return self.namesakes(resource)

    def request(self, resource: Resource) -> Body:
        return spec_texts(resource.properties["specs"]) | {"name": resource.name}

    def update(self, resource: Resource) -> None:
        wanted = {"consumer": _USUAL_CONSUMER} | spec_texts(value_to_send(resource, "specs"))
        _SPECS.update(resource.cloud, resource.id, wanted)
        if keys := resource.body["specs"].keys() - wanted.keys():
            ensure(
                resource.waiter,
                lambda: resource.cloud.volume.put(f"{_SPECS.url(resource.id)}/delete_keys", {"keys": sorted(keys)}),
                lambda: keys.isdisjoint((resource.refresh() or {"specs": {}})["specs"]),
            )
        resource.refresh()

    def mark(self, resource: Resource) -> None:
        pass


def _listed(*values: Any) -> list[Any]:
    return list(dict.fromkeys(id for value in values if isinstance(value, list) for id in value))


class QoSAssociation(LinkType, HasClaims, HasOrder):
    name = "OS::Cinder::QoSAssociation"
    service = "block-storage"
    extension = None
    stands_back_by_deleting = False
    # Heat takes a list that has not changed for an empty one, and disassociates all.
    renewed_by_heat = True
    exclusive = {"QoS": "volume type"}
    properties = {
        "qos_specs": Prop(required=True, lookup="qos_specs"),
        "volume_types": Prop(
            "list", "update", required=True, item=Prop(lookup="volume_type"), unordered=True, detaches=True
        ),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        types = properties["volume_types"]
        if isinstance(types, list):
            types = [id for index, id in enumerate(types) if id not in types[:index]]
        return properties | {"volume_types": types}

    def _wanted(self, resource: Resource) -> list[Any]:
        return _listed(resource.properties["volume_types"])

    def _own(self, resource: Resource) -> list[str]:
        """Also those from before the unfinished run, which may have handed one on to a resource yet to be made."""
        earlier = reveal(resource.saved.get("observed", {})).get("volume_types")
        return [id for id in _listed(*values_given(resource, "volume_types"), earlier) if isinstance(id, str)]

    def _specs_of(self, resource: Resource, volume_type: Any) -> str | None:
        body = resource.cache.get(_TYPES, volume_type) if isinstance(volume_type, str) else None
        return body.get("qos_specs_id") if body else None

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("settings of", id) for id in self._wanted(resource)]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("QoS", id) for id in self._wanted(resource)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """It gives way link by link."""
        return ()

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [(_QOS, resource.properties["qos_specs"], id) for id in self._wanted(resource)]

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return [(_QOS, resource.applied["qos_specs"], id) for id in (self.look(resource) or {}).get("volume_types", ())]

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        """A volume type has one set of specs."""
        there = [(_QOS, specs, id) for id in self._wanted(resource) if (specs := self._specs_of(resource, id))]
        return {
            link: f"the association of volume type {link[2]} with the QoS specs {link[1]}"
            for link in there
            if link[1] != resource.properties["qos_specs"] or not may_take(resource, link)
        }

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [_SPECS.location(resource.applied["qos_specs"], "association", id) for id in self._own(resource)]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(_TYPES, id) for id in self._own(resource)]

    def look(self, resource: Resource) -> Body | None:
        specs = resource.applied["qos_specs"]
        held = [id for id in self._own(resource) if self._specs_of(resource, id) == specs]
        return {"volume_types": held} if specs else None

    def find(self, resource: Resource) -> list[Body]:
        return [self.identity(resource)] if resource.refresh() and resource.body["volume_types"] else []

    def read(self, resource: Resource) -> Properties:
        return dict(resource.body)

    def create(self, resource: Resource) -> Body:
        """The calls follow once it has its id, so that one that fails leaves the others a record."""
        return self.identity(resource)

    def finish_create(self, resource: Resource) -> None:
        resource.save()
        self._change(resource, "associate", self._wanted(resource))

    def update(self, resource: Resource) -> None:
        self._change(resource, "associate", self._wanted(resource))
        kept = {*self.declared_links(resource), *resource.outlook.links.declared}
        self.cut(resource, set(self.held_links(resource)) - kept)

    def cut(self, resource: Resource, links: set[Link]) -> None:
        self._change(resource, "disassociate", [link[2] for link in links])

    def delete(self, resource: Resource) -> None:
        self._change(resource, "disassociate", self._own(resource))

    def _change(self, resource: Resource, verb: str, volume_types: list[Any]) -> None:
        specs = resource.applied["qos_specs"]
        for id in volume_types:
            resource.cache.forget(_TYPES, id)
            if (self._specs_of(resource, id) == specs) != (verb == "associate"):
                resource.cloud.volume.get(f"{_SPECS.url(specs)}/{verb}", params={"vol_type_id": id})
        resource.refresh()

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        return resource.record.key

    def id_by_ends(self, resource: Resource) -> str | None:
        return super().id_by_ends(resource) if (self.look(resource) or {}).get("volume_types") else None
