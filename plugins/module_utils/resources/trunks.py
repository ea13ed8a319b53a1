"""Trunks: tagged subports behind one parent port."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..errors import HearthError
from .base import Claim
from .collections import PORTS, Body, neutron
from .repeating import ensure
from .rest import RestType, to_api
from .schema import NAME, Prop
from .subject import Subject
from .world import ObjectId

TRUNKS = neutron("trunk")
_SUB_PORT = {
    "port": Prop(required=True, lookup="port", api="port_id"),
    "segmentation_type": Prop(required=True, choices=("vlan",)),
    "segmentation_id": Prop("integer", required=True, minimum=1, maximum=4094),
}


def _claim(port: Any) -> Claim:
    return ("port in a trunk", port)


def _parent_claim(port: Any) -> Claim:
    return ("parent port", port)


class Trunk(RestType):
    name = "OS::Neutron::Trunk"
    extension = "trunk"
    collection = TRUNKS
    telltale = False
    properties = {
        "name": NAME,
        "port": Prop(required=True, lookup="port", api="port_id"),
        "sub_ports": Prop(
            "list",
            "update",
            default=[],
            item=Prop("map", fields=_SUB_PORT),
            unordered=True,
            additive=True,
            detaches=True,
        ),
        "description": Prop(change="update", reset=""),
        "admin_state_up": Prop("boolean", "update", reset=True),
    }
    attributes = ("port_id",)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return subject.declared["port"] if name == "port_id" else super().predict(subject, name)

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        """The Open vSwitch driver neither makes nor deletes a trunk while its parent port is bound."""
        return [("trunk on", subject.properties["port"])]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        """A port serves one trunk in one role, so each port is wanted from both kinds of holder."""
        declared = subject.properties["sub_ports"]
        entries = [each for each in declared if isinstance(each, dict)] if isinstance(declared, list) else []
        ports = [subject.properties["port"], *(each["port"] for each in entries)]
        return [claim(port) for port in ports for claim in (_claim, _parent_claim)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        held = subject.live["sub_ports"] if subject.live else []
        return [_parent_claim(subject.before["port"]), *(_claim(each["port_id"]) for each in held)]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return any(claim[0] == "parent port" for claim in claims)

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        staying = [each for each in subject.body["sub_ports"] if _claim(each["port_id"]) not in claims]
        self._set_sub_ports(subject, staying, subject.body["admin_state_up"])

    def settle(self, subject: Subject) -> None:
        if subject.body["status"] == "BUILD":
            subject.live = subject.world.until(
                TRUNKS, subject.id, lambda trunk: trunk is None or trunk["status"] != "BUILD", "the trunk to be wired"
            )
        if subject.body["status"] in ("ERROR", "DEGRADED") and not subject.restoring:
            raise HearthError(f"the trunk's status is {subject.body['status']}")

    def update(self, subject: Subject) -> None:
        body = self.amendment(subject)
        body.pop("sub_ports", None)
        if "sub_ports" in subject.changed:
            wanted = to_api(self.properties["sub_ports"], subject.target("sub_ports"))
            self._set_sub_ports(subject, wanted, body.pop("admin_state_up", subject.body["admin_state_up"]))
        if body:
            self.put(subject, body)
        self.settle(subject)

    def _set_sub_ports(self, subject: Subject, wanted: list[Body], enabled: bool) -> None:
        held = subject.body["sub_ports"]
        leaving = [each for each in held if each not in wanted]
        coming = [each for each in wanted if each not in held]
        # Neutron changes no subport of a disabled trunk.
        if (leaving or coming) and not subject.body["admin_state_up"]:
            self.put(subject, {"admin_state_up": True})

        def send(action: str, entries: list[Body], present: bool) -> None:
            ensure(
                lambda: subject.cloud.network.put(f"{TRUNKS.url(subject.id)}/{action}", {"sub_ports": entries}),
                lambda: bool(subject.refresh()) and all((e in subject.body["sub_ports"]) == present for e in entries),
            )

        if leaving:
            send("remove_subports", leaving, present=False)
        if coming:
            send("add_subports", coming, present=True)
        if subject.refresh() and subject.body["admin_state_up"] != enabled:
            self.put(subject, {"admin_state_up": enabled})

    def delete(self, subject: Subject) -> None:
        # Neutron deletes no trunk that is disabled.
        if not subject.body["admin_state_up"]:
            self.put(subject, {"admin_state_up": True})
        super().delete(subject)

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        port = subject.world.fetch(PORTS, subject.body["port_id"])
        if port is None or not (server := port["device_id"]):
            return {}
        return {("server", server): f"server {server}, to which its parent port {port['id']} is bound"}


TYPES = (Trunk(),)
