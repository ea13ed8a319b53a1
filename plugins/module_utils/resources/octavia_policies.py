"""A listener's L7 policies, and their rules."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ..values import reveal
from .collections import Body
from .octavia_api import LISTENERS, POLICIES, Objects, rules_of
from .octavia_base import DESCRIPTION, OctaviaType, balancer_above, parent_of
from .schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties
from .subject import Subject
from .world import World

_REDIRECTS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}
_LAST_ORDERED_POSITION = 10_000


class L7Policy(OctaviaType):
    """Octavia renumbers a listener's policies from 1 at each change, so a `position` is kept as an order."""

    name = "OS::Octavia::L7Policy"
    aliases = ("OS::Neutron::LBaaS::L7Policy",)
    kind = "l7policy"
    collection = POLICIES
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

    def balancer(self, subject: Subject) -> str | None:
        return balancer_above(subject.world, LISTENERS, subject.properties["listener"])

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        for action, name in _REDIRECTS.items():
            if given["action"] == action and not given[name]:
                raise Invalid(f"action {action} needs {name}", "action")
            if isinstance(given["action"], str) and given["action"] != action and given[name]:
                raise Invalid(f"{name} goes only with action {action}", name)
        return properties

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return [("l7 position", subject.properties["listener"], subject.properties["position"])]

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        listener, position = subject.properties["listener"], subject.properties["position"]
        earlier = range(1, min(position, _LAST_ORDERED_POSITION)) if isinstance(position, int) else ()
        return [("l7 position", listener, place) for place in earlier]

    def _peers(self, subject: Subject, listener: str) -> dict[str, int]:
        """The declared positions of the stack's other policies on the listener, by id."""
        records = (record for record in subject.world.records() if record.type in (self.name, *self.aliases))
        given = {str(record.id): reveal(record.properties) for record in records if not record.retired}
        return {
            id: peer["position"]
            for id, peer in given.items()
            if id != subject.record.id and peer.get("listener") == listener and peer.get("position")
        }

    def read(self, subject: Subject) -> Properties:
        observed, declared = super().read(subject), subject.before["position"]
        if declared and self._is_in_order(subject, declared):
            observed["position"] = declared
        return observed

    def _is_in_order(self, subject: Subject, declared: int) -> bool:
        actual, peers = subject.body["position"], self._peers(subject, subject.body["listener_id"])
        for id, position in peers.items():
            peer = subject.world.get(POLICIES, id)
            if peer and (position - declared) * (peer["position"] - actual) < 0:
                return False
        return bool(actual <= declared + list(peers.values()).count(declared))

    def _placed(self, subject: Subject, body: Body) -> Body:
        """With gaps in the numbers, the declared position may lie behind a policy that should come later."""
        if not body.get("position"):
            return body
        listener = subject.properties["listener"]
        peers = self._peers(subject, listener)
        others = [
            peer for peer in POLICIES.search(subject.cloud, listener_id=listener) if peer["id"] != subject.record.id
        ]
        others.sort(key=lambda peer: peer["position"])
        later = (place for place, peer in enumerate(others, 1) if peers.get(peer["id"], 0) > body["position"])
        return body | {"position": min(body["position"], next(later, len(others) + 1))}

    def request(self, subject: Subject) -> Body:
        return self._placed(subject, {key: value for key, value in super().request(subject).items() if value != ""})

    def amendment(self, subject: Subject) -> Body:
        body, given = super().amendment(subject), subject.properties
        if subject.changed & {"action", *_REDIRECTS.values()}:
            # Octavia checks the action and its target together, and clears the other target by itself.
            body = {key: value for key, value in body.items() if not key.startswith("redirect_")}
            body["action"] = given["action"]
            if name := _REDIRECTS.get(given["action"]):
                body[self.properties[name].api or name] = given[name]
        return self._placed(subject, body)


class L7Rule(OctaviaType):
    name = "OS::Octavia::L7Rule"
    kind = "rule"
    aliases = ("OS::Neutron::LBaaS::L7Rule",)
    named = False
    properties = {
        "l7policy": Prop(required=True, lookup="l7policy", api=""),
        "type": Prop(change="update", required=True, choices=("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE")),
        "compare_type": Prop(
            change="update", required=True, choices=("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO")
        ),
        "key": Prop(change="update", reset=None),
        "value": Prop(change="update", required=True, minimum=1),
        "invert": Prop("boolean", "update", default=False),
        "admin_state_up": ADMIN_STATE_UP,
    }

    def source(self, subject: Subject) -> Objects:
        return rules_of(parent_of(subject, "l7policy"))

    def balancer(self, subject: Subject) -> str | None:
        policy = subject.world.get(POLICIES, parent_of(subject, "l7policy"))
        return balancer_above(subject.world, LISTENERS, policy["listener_id"]) if policy else None

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["type"] in ("HEADER", "COOKIE") and not given["key"]:
            raise Invalid(f"type {given['type']} needs key", "type")
        if given["type"] == "FILE_TYPE" and given["compare_type"] in ("STARTS_WITH", "ENDS_WITH", "CONTAINS"):
            raise Invalid("type FILE_TYPE goes only with compare_type EQUAL_TO or REGEX", "compare_type")
        return properties


TYPES = (L7Policy(), L7Rule())
