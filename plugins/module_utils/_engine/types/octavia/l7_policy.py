"""A listener's L7 policies."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties
from ...values import reveal
from .octavia_api import LISTENERS, POLICIES
from .octavia_type import DESCRIPTION, OctaviaType, balancer_above

_REDIRECTS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}
_LAST_ORDERED_POSITION = 10_000


class L7Policy(OctaviaType):
    """Octavia renumbers a listener's policies from 1 at each change, so a `position` is kept as an order."""

    name = "OS::Octavia::L7Policy"
    aliases = ("OS::Neutron::LBaaS::L7Policy",)
    kind = "l7policy"
    endpoint = POLICIES
    properties = {
        "listener": Prop(required=True, lookup="listener", api="listener_id"),
        "action": Prop(change="update", required=True, choices=("REJECT", *_REDIRECTS)),
        "redirect_pool": Prop(change="update", lookup="pool", api="redirect_pool_id"),
        "redirect_url": Prop(change="update"),
        "position": Prop("integer", "update", minimum=1),
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
    }
    attributes = ("rules",)
    set_by_parts = ("rules", "show")

    def balancer(self, resource: Resource) -> str | None:
        return balancer_above(resource.context, LISTENERS, resource.properties["listener"])

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        for action, name in _REDIRECTS.items():
            if given["action"] == action and not given[name]:
                raise Invalid(f"action {action} needs {name}", "action")
            if isinstance(given["action"], str) and given["action"] != action and given[name]:
                raise Invalid(f"{name} goes only with action {action}", name)
        return properties

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("l7 position", resource.properties["listener"], resource.properties["position"])]

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        listener, position = resource.properties["listener"], resource.properties["position"]
        earlier = range(1, min(position, _LAST_ORDERED_POSITION)) if isinstance(position, int) else ()
        return [("l7 position", listener, place) for place in earlier]

    def _peers(self, resource: Resource, listener: str) -> dict[str, int]:
        """The declared positions of the stack's other policies on the listener, by id."""
        records = (record for record in resource.index.records() if record.type in (self.name, *self.aliases))
        given = {str(record.id): reveal(record.properties) for record in records if not record.retired}
        return {
            id: peer["position"]
            for id, peer in given.items()
            if id != resource.record.id and peer.get("listener") == listener and peer.get("position")
        }

    def read(self, resource: Resource) -> Properties:
        observed, declared = super().read(resource), resource.applied["position"]
        if declared and self._is_in_order(resource, declared):
            observed["position"] = declared
        return observed

    def _is_in_order(self, resource: Resource, declared: int) -> bool:
        actual, peers = resource.body["position"], self._peers(resource, resource.body["listener_id"])
        for id, position in peers.items():
            peer = resource.cache.get(POLICIES, id)
            if peer and (position - declared) * (peer["position"] - actual) < 0:
                return False
        return bool(actual <= declared + list(peers.values()).count(declared))

    def _placed(self, resource: Resource, body: Body) -> Body:
        """With gaps in the numbers, the declared position may lie behind a policy that should come later."""
        if not body.get("position"):
            return body
        listener = resource.properties["listener"]
        peers = self._peers(resource, listener)
        others = [
            peer for peer in POLICIES.search(resource.cloud, listener_id=listener) if peer["id"] != resource.record.id
        ]
        others.sort(key=lambda peer: peer["position"])
        later = (place for place, peer in enumerate(others, 1) if peers.get(peer["id"], 0) > body["position"])
        return body | {"position": min(body["position"], next(later, len(others) + 1))}

    def request(self, resource: Resource) -> Body:
        return self._placed(resource, {key: value for key, value in super().request(resource).items() if value != ""})

    def amendment(self, resource: Resource) -> Body:
        body, given = super().amendment(resource), resource.properties
        if resource.changed & {"action", *_REDIRECTS.values()}:
            # Octavia checks the action and its target together, and clears the other target by itself.
            body = {key: value for key, value in body.items() if not key.startswith("redirect_")}
            body["action"] = given["action"]
            if name := _REDIRECTS.get(given["action"]):
                body[self.properties[name].api or name] = given[name]
        return self._placed(resource, body)
