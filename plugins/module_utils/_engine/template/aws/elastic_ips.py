"""Elastic IPs, which are floating IPs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...values import EXTERNAL_NETWORK, UNKNOWN, reveal
from ..scope import Reading
from .keys_given import GivenKeys, Shape
from .networks import EIP_ASSOCIATION
from .translation import Piece, Translation, Use, node_referred

_TO_SERVER, _TO_PORT = "OS::Nova::FloatingIPAssociation", "OS::Neutron::FloatingIPAssociation"


class ElasticIp(Translation):
    name = "AWS::EC2::EIP"
    makes = ("OS::Neutron::FloatingIP", _TO_SERVER)
    shape = Shape({"InstanceId": "server_id", "Domain": ""})
    attributes = {"AllocationId": ""}

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        def association(given: GivenKeys, reading: Reading) -> dict[str, Any]:
            return given.renamed("InstanceId") | {"floating_ip": reading.values.reference(use.address)}

        if reveal(given["Domain"]) not in (None, "vpc", UNKNOWN):
            raise given.error("Domain", "must be vpc")
        yield Piece(self.makes[0], lambda given, reading: {"floating_network": EXTERNAL_NETWORK})
        if given.has("InstanceId"):
            yield Piece(_TO_SERVER, association, "association")

    def reference(self, use: Use, reading: Reading) -> Any:
        return reading.values.attribute(use.address, "floating_ip_address")

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        return reading.values.reference(use.address)


class ElasticIpAssociation(Translation):
    name = EIP_ASSOCIATION
    makes = (_TO_SERVER, _TO_PORT)
    shape = Shape(
        {
            "EIP": "floating_ip",
            "AllocationId": "floating_ip",
            "InstanceId": "server_id",
            "NetworkInterfaceId": "port_id",
        }
    )

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        if given.has("EIP") == given.has("AllocationId"):
            raise given.error("EIP", "or AllocationId must be given, and not both")
        key = "EIP" if given.has("EIP") else "AllocationId"
        to_port = key == "AllocationId" and given.has("NetworkInterfaceId")
        if not to_port and not given.has("InstanceId"):
            raise given.error("InstanceId", "is required" if key == "EIP" else "or NetworkInterfaceId is required")
        name, end = ("floatingip_id", "NetworkInterfaceId") if to_port else ("floating_ip", "InstanceId")
        own = node_referred(use.resource.written.part("EIP"), use.now)

        def association(given: GivenKeys, reading: Reading) -> dict[str, Any]:
            # By its id the plan knows the stack's own floating IP, which has no address yet.
            is_own = isinstance(own, Use) and own.type == ElasticIp.name
            return given.renamed(end) | {name: own.ask(reading, ["AllocationId"]) if own and is_own else given[key]}

        yield Piece(_TO_PORT if to_port else _TO_SERVER, association, spelling={name: key})
