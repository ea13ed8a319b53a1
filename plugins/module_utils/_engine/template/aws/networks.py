"""A VPC and what is in it.

Heat's resources change each other's routers as they are made. Here each router and each interface is declared once, by
the resource that it belongs to, which therefore looks at the others in its template.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...values import EXTERNAL_NETWORK, UNKNOWN, Unknown, reveal
from ..calls import follow
from ..scope import Reading, Written
from .instances import Instance
from .keys_given import GivenKeys, Shape, not_in_heat
from .translation import Piece, Translation, Use, plain_call, referred

_ROUTER, _INTERFACE = "OS::Neutron::Router", "OS::Neutron::RouterInterface"
_GATEWAY = {"external_gateway_info": {"network": EXTERNAL_NETWORK}}
EIP_ASSOCIATION = "AWS::EC2::EIPAssociation"


def _ignore_tags(use: Use, given: GivenKeys) -> None:
    if given.pairs("Tags"):
        use.warn(f"as in Heat, the Tags of an {use.type} have no effect", "Tags")


def _vpc_behind(use: Use, association: Written) -> Written | None:
    """The VpcId of the subnet that an association's interface or instance is on."""

    def sibling(type: str, written: Written) -> Written | None:
        return use.siblings(type).get(referred(written, use.now) or "")

    holder = sibling(NetworkInterface.name, association.part("NetworkInterfaceId"))
    if not holder and (holder := sibling(Instance.name, association.part("InstanceId"))):
        listed = plain_call(holder.part("NetworkInterfaces"), use.now)
        for entry in listed[:1] if isinstance(listed, list) else ():
            id = entry.get("NetworkInterfaceId", entry) if isinstance(entry, dict) else None
            holder = sibling(NetworkInterface.name, Written(use.scope, id))
    subnet = holder and sibling(VpcSubnet.name, holder.part("SubnetId"))
    return subnet and subnet.part("VpcId")


class Vpc(Translation):
    name = "AWS::EC2::VPC"
    makes = ("OS::Neutron::Net", _ROUTER)
    shape = Shape({"CidrBlock": "", "InstanceTenancy": "", "Tags": ""})

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        if reveal(given["InstanceTenancy"]) not in (None, "default", UNKNOWN):
            raise given.error("InstanceTenancy", "must be default")
        _ignore_tags(use, given)
        associations = (each for each in use.siblings(EIP_ASSOCIATION).values() if each.part("AllocationId").data)
        is_public = any(vpc and use.names_me(vpc) for vpc in (_vpc_behind(use, each) for each in associations))
        yield Piece(self.makes[0])
        yield Piece(_ROUTER, lambda given, reading: _GATEWAY if is_public else {}, "router")


class VpcSubnet(Translation):
    name = "AWS::EC2::Subnet"
    makes = ("OS::Neutron::Subnet", _INTERFACE)
    shape = Shape({"VpcId": "network", "CidrBlock": "cidr", "AvailabilityZone": "", "Tags": ""}, ("VpcId", "CidrBlock"))
    attributes = {"AvailabilityZone": ""}

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        _ignore_tags(use, given)
        yield Piece(self.makes[0], lambda given, reading: given.renamed("VpcId", "CidrBlock"))
        if any(use.names_me(each.part("SubnetId")) for each in use.siblings(RouteTableAssociation.name).values()):
            return
        network = reveal(given["VpcId"])
        vpcs = (each for each in use.earlier.get(Vpc.name, ()) if each.companions and network != UNKNOWN)
        vpc = next((each for each in vpcs if each.reference(use.now) == network), None)

        def interface(given: GivenKeys, reading: Reading) -> dict[str, Any]:
            return {"router": vpc and reading.values.reference(vpc.companions[0]), "subnet": use.reference(reading)}

        if vpc:
            yield Piece(_INTERFACE, interface, "interface")
        elif not isinstance(network, Unknown) or network.source:
            advice = f"Give it an {RouteTableAssociation.name}"
            use.warn(f"VpcId is no {Vpc.name} of this stack, so the subnet is on no router. {advice}", "VpcId")

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        return None if use.resource.external_id else use.given(reading)[name]


class RouteTable(Translation):
    name = "AWS::EC2::RouteTable"
    makes = (_ROUTER,)
    shape = Shape({"VpcId": "", "Tags": ""}, ("VpcId",))

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        _ignore_tags(use, given)
        vpc = plain_call(use.resource.written.part("VpcId"), use.now)
        attachments = use.siblings(GatewayAttachment.name).values()
        is_public = any(plain_call(each.part("VpcId"), use.now) == vpc for each in attachments)
        yield Piece(_ROUTER, lambda given, reading: _GATEWAY if is_public else {})


class RouteTableAssociation(Translation):
    name = "AWS::EC2::SubnetRouteTableAssociation"
    makes = (_INTERFACE,)
    shape = Shape({"RouteTableId": "router", "SubnetId": "subnet"}, ("RouteTableId", "SubnetId"))

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        return given.renamed(*self.shape.becomes)


class InternetGateway(Translation):
    name = "AWS::EC2::InternetGateway"
    shape = Shape({"Tags": ""})

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        _ignore_tags(use, given)
        yield Piece(self.name)

    def reference(self, use: Use, reading: Reading) -> Any:
        return use.identity.name


class GatewayAttachment(Translation):
    name = "AWS::EC2::VPCGatewayAttachment"
    shape = Shape({"VpcId": "", "InternetGatewayId": ""}, ("VpcId",), not_in_heat("VpnGatewayId"))

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        yield Piece(self.name)


class NetworkInterface(Translation):
    name = "AWS::EC2::NetworkInterface"
    makes = ("OS::Neutron::Port",)
    shape = Shape(
        {
            "PrivateIpAddress": "fixed_ips",
            "SubnetId": "fixed_ips",
            "GroupSet": "security_groups",
            "Description": "",
            "Tags": "",
        },
        required=("SubnetId",),
        refused=not_in_heat("SourceDestCheck"),
    )
    attributes = {"PrivateIpAddress": "fixed_ips"}

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        _ignore_tags(use, given)
        spelling = {"fixed_ips": "SubnetId or PrivateIpAddress"} if given.has("PrivateIpAddress") else {}
        # With no network, a port takes that of its subnet.
        yield Piece(
            self.makes[0],
            lambda given, _: self.translated(given),
            spelling=spelling,
            internal=lambda _: {"network": None},
        )

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        port = {"fixed_ips": [{"subnet": given["SubnetId"], "ip_address": given["PrivateIpAddress"]}]}
        # An empty list means no group, and none at all the project's default.
        has_groups = reveal(given.data.get("GroupSet")) is not None
        return port | ({"security_groups": given.values("GroupSet")} if has_groups else {})

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        return follow(super().attribute(use, reading, name), [0, "ip_address"])
