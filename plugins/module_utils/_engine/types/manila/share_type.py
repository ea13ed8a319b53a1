"""Share types."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from ...cloud.endpoint import Body
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import value_to_send
from ...values import is_known, reveal
from ..shared.offerings import EXTRA_SPECS, spec_texts
from .manila_type import ManilaType

_SWITCHES = ("driver_handles_share_servers", "snapshot_support")
"""Extra specs that are properties of their own."""


def _is_on(spec: Any) -> bool:
    return str(spec).lower().removeprefix("<is> ") in ("1", "t", "true", "on", "y", "yes")


def _specs(resource: Resource, extra: dict[str, Any]) -> dict[str, str]:
    return spec_texts(extra | {name: resource.properties[name] for name in _SWITCHES})


class ShareType(ManilaType, HasClaims):
    """Heat replaces one for most changes, and with it all its shares. Manila needs none of that."""

    name = "OS::Manila::ShareType"
    kind = "share_type"
    endpoint = KINDS[kind]
    probed = False
    exclusive = {"share type name": "name"}
    properties = {
        "name": Prop(change="update", required=True, minimum=1, maximum=255),
        "is_public": Prop("boolean", "update", default=True, api="share_type_access:is_public"),
        "driver_handles_share_servers": Prop("boolean", "update", required=True, api=""),
        "extra_specs": replace(EXTRA_SPECS, api=""),
        "snapshot_support": Prop("boolean", "update", default=True, api=""),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        """As in Heat, an extra spec wins over the property of its name."""
        specs = properties["extra_specs"]
        if not isinstance(specs, dict):
            return properties
        given = {name: reveal(specs[name]) for name in _SWITCHES if name in specs}
        switches = {name: _is_on(value) if is_known(value) else value for name, value in given.items()}
        return properties | switches | {"extra_specs": {key: specs[key] for key in specs if key not in given}}

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("share type name", resource.properties["name"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """Its shares still need it, so it steps aside under another name."""
        if resource.body["name"] == resource.applied["name"]:
            self.put(resource, {"name": f"{resource.applied['name'][:240]}-{resource.record.key}"})

    def vet(self, resource: Resource) -> None:
        is_named_anew = not resource.record.id or "name" in resource.changed
        if is_named_anew and not resource.undoing and resource.cloud.has("shared-file-system"):
            for other in self.endpoint.search(resource.cloud):
                is_ours = resource.index.find(self.kind, other["id"]) or marker_of(other) == resource.marker
                if other["name"] == resource.properties["name"] and not is_ours:
                    raise Invalid(
                        f"a share type of this name exists already ({other['id']}), and is not this stack's", "name"
                    )

    def _description(self, resource: Resource) -> str:
        return resource.marker.description(f"Made by project {resource.cloud.project_id}")

    def marked(self, context: Context) -> list[Body]:
        """Every project sees them, and another may have a stack of the same name."""
        return [each for each in super().marked(context) if context.cloud.project_id in (each.get("description") or "")]

    def read(self, resource: Resource) -> Properties:
        specs = resource.body["extra_specs"]
        # A value that is no text is one that Manila made up for a user who may not see all.
        extra = {key: text for key, text in specs.items() if key not in _SWITCHES and isinstance(text, str)}
        return super().read(resource) | {name: _is_on(specs.get(name)) for name in _SWITCHES} | {"extra_specs": extra}

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {"extra_specs": _specs(resource, resource.properties["extra_specs"])}

    def put(self, resource: Resource, body: Body) -> None:
        api = self.endpoint.service(resource.cloud)
        self._heard(resource, api.put(self.endpoint.url(resource.id), {self.kind: body}, version="2.50")[self.kind])

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if resource.changed & {"extra_specs", *_SWITCHES}:
            api, url = self.endpoint.service(resource.cloud), f"{self.endpoint.url(resource.id)}/extra_specs"
            held, wanted = self.read(resource)["extra_specs"], value_to_send(resource, "extra_specs")
            api.post(url, {"extra_specs": _specs(resource, wanted)}, repeatable=True)
            for key in held.keys() - spec_texts(wanted).keys():
                api.delete(f"{url}/{quote(key, safe='')}")
            resource.refresh()
