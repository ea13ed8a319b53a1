"""Address scopes and segments. A subnet can name a segment, but no port waits for its host to get an address."""

import itertools

from ...cloud import Cloud, Row, shown
from ...web import Caller, Refusal, Request
from .api import Collection, forbidden
from .networks import NETWORKS, PROVIDER, SUBNET_POOLS, SUBNETS

FIELDS = ("network_type", "physical_network", "segmentation_id")


class AddressScopes(Collection):
    singular = "address_scope"
    defaults = {"name": "", "shared": False, "ip_version": None}
    required = create_only = ("ip_version",)
    admin_only = ("shared",)
    extensions = ("address-scope",)
    missing = "Address scope {id} could not be found."

    def build(self, request: Request, row: Row, given: Row) -> None:
        if "description" in given:
            raise Refusal(400, "Unrecognized attribute(s) 'description'", "HTTPBadRequest")

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        if row["shared"] and not changes.get("shared", True):
            reason = f"Unable to update address scope {row['id']} : Shared address scope can't be unshared."
            raise Refusal(400, reason, "AddressScopeUpdateError")

    def release(self, request: Request, row: Row) -> None:
        if any(pool["address_scope_id"] == row["id"] for pool in request.cloud[SUBNET_POOLS]):
            reason = f"Unable to complete operation on address scope {row['id']}."
            raise Refusal(409, f"{reason} There are one or more subnet pools in use on it.", "AddressScopeInUse")

    def view(self, request: Request, row: Row) -> Row:
        return {name: row[name] for name in ("id", "project_id", "tenant_id", "name", "shared", "ip_version")}


class Segments(Collection):
    singular = "segment"
    defaults = {"name": None, "network_id": None, **dict.fromkeys(FIELDS)}
    required = ("network_id", "network_type")
    create_only = ("network_id", *FIELDS)
    indexed_fields = ("network_id", "segmentation_id")
    extensions = ("segment", "standard-attr-segment")

    def _visible(self, caller: Caller, row: Row) -> bool:
        return caller.admin

    def build(self, request: Request, row: Row, given: Row) -> None:
        if row.get("_first"):
            return
        if not request.caller.admin:
            raise forbidden("create_segment")
        NETWORKS.get(request, row["network_id"])
        table = request.cloud[self]
        if row["network_type"] == "vxlan" and row["segmentation_id"] is None:
            row["segmentation_id"] = next(n for n in itertools.count(1) if not table.first("segmentation_id", n))
        alike = table.find("segmentation_id", row["segmentation_id"])
        if any(all(other[name] == row[name] for name in FIELDS) for other in alike):
            reason = f"Unable to create the network. The tunnel ID {row['segmentation_id']} is in use."
            raise Refusal(409, reason, "TunnelIdInUse")

    def release(self, request: Request, row: Row) -> None:
        subnets = request.cloud[SUBNETS].find("network_id", row["network_id"])
        if ids := [subnet["id"] for subnet in subnets if subnet.get("segment_id") == row["id"]]:
            reason = f"The segment is still associated with subnet(s) {', '.join(ids)}."
            raise Refusal(409, f"Segment '{row['id']}' cannot be deleted: {reason}", "SegmentInUse")

    def view(self, request: Request, row: Row) -> Row:
        return {name: value for name, value in shown(row).items() if name not in ("project_id", "tenant_id", "tags")}


def _first_segment(request: Request, network: Row) -> None:
    if request.method == "POST":
        given = {name: network[field] for name, field in zip(FIELDS, PROVIDER, strict=True)}
        SEGMENTS.add(request, given | {"network_id": network["id"], "_first": True})


def _remove_segments(cloud: Cloud, network: Row) -> None:
    for segment in cloud[SEGMENTS].find("network_id", network["id"]):
        cloud[SEGMENTS].remove(segment)


def _all_on_segments(cloud: Cloud, subnet: Row) -> None:
    others = (each for each in cloud[SUBNETS].find("network_id", subnet["network_id"]) if each["id"] != subnet["id"])
    if any(bool(each.get("segment_id")) != bool(subnet["segment_id"]) for each in others):
        reason = f"All of the subnets on network '{subnet['network_id']}' must either all be associated with segments"
        raise Refusal(400, f"{reason} or all not associated with any segment.", "SubnetsNotAllAssociatedWithSegments")


def _keeps_segment(cloud: Cloud, subnet: Row, changes: Row) -> None:
    if changes.get("segment_id", held := subnet.get("segment_id")) == held:
        return
    if held:
        reason = "A subnet already associated with a segment cannot be associated with a different segment."
        raise Refusal(400, reason, "SubnetSegmentAssociationChangeNotAllowed")
    if cloud[SEGMENTS].count("network_id", subnet["network_id"]) > 1:
        reason = f"The network '{subnet['network_id']}' has multiple segments."
        raise Refusal(400, reason, "NoUpdateSubnetWhenMultipleSegmentsOnNetwork")


ADDRESS_SCOPES, SEGMENTS = AddressScopes(), Segments()
NETWORKS.after_write.append(_first_segment)
NETWORKS.on_delete.append(_remove_segments)
SUBNETS.create_guards.append(_all_on_segments)
SUBNETS.update_guards.append(_keeps_segment)
