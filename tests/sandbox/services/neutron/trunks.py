"""Trunks, on a driver that, like the lab's and OVN's, does not mind a parent port that is bound."""

from ...cloud import Cloud, Row
from ...web import Refusal, Reply, Request
from .api import Collection, neutron
from .ports import PORTS


class Trunks(Collection):
    singular = "trunk"
    defaults = {"name": "", "admin_state_up": True, "port_id": None, "sub_ports": []}
    computed = {"status": "DOWN"}
    required = ("port_id",)
    create_only = ("port_id", "sub_ports")
    indexed_fields = ("port_id",)
    indexed = {"sub_port": lambda row: [each["port_id"] for each in row["sub_ports"]]}
    extensions = ("trunk", "trunk-details")
    first_revision = 0

    def build(self, request: Request, row: Row, given: Row) -> None:
        _free_port(request, row["port_id"])
        _check_sub_ports(request, row | {"sub_ports": []}, row["sub_ports"])

    def release(self, request: Request, row: Row) -> None:
        _check_enabled(row)


def _check_enabled(trunk: Row) -> None:
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {trunk['id']} is currently disabled.", "TrunkDisabled")


def _parent_in_use(key: str) -> Refusal:
    return Refusal(
        409, f"Port {key} is currently in use and is not eligible for use as a parent port.", "ParentPortInUse"
    )


def _free_port(request: Request, key: str) -> Row:
    if request.cloud[TRUNKS].first("sub_port", key):
        raise Refusal(409, f"Port {key} is in use by another trunk.", "TrunkPortInUse")
    if request.cloud[TRUNKS].first("port_id", key):
        raise _parent_in_use(key)
    return PORTS.get(request, key)


def _check_sub_ports(request: Request, trunk: Row, entries: list[Row]) -> None:
    taken = {each["segmentation_id"] for each in trunk["sub_ports"]}
    for entry in entries:
        if device := _free_port(request, entry["port_id"])["device_id"]:
            raise Refusal(409, f"Port already has an attached device {device}.", "PortInUse")
        if entry["segmentation_id"] in taken:
            reason = f"segmentation_type vlan and segmentation_id {entry['segmentation_id']} already in use on trunk"
            raise Refusal(409, f"{reason} {trunk['id']}.", "DuplicateSubPort")
        taken.add(entry["segmentation_id"])


@neutron.route("PUT", "/trunks/{}/(add|remove)_subports")
def change_sub_ports(request: Request, key: str, verb: str) -> Reply:
    trunk, entries = TRUNKS.get(request, key), request.json["sub_ports"]
    if verb == "add":
        _check_sub_ports(request, trunk, entries)
    _check_enabled(trunk)
    held = {each["port_id"]: each for each in trunk["sub_ports"]}
    for entry in entries:
        if verb == "add":
            held[entry["port_id"]] = entry
        elif not held.pop(entry["port_id"], None):
            raise Refusal(
                404, f"SubPort on trunk {key} with port {entry['port_id']} cannot be found.", "SubPortNotFound"
            )
    TRUNKS.save(request.cloud, trunk, {"sub_ports": list(held.values())})
    return Reply(200, TRUNKS.view(request, trunk))


def _port_unused(cloud: Cloud, port: Row) -> None:
    if trunk := cloud[TRUNKS].first("port_id", port["id"]):
        reason = f"Port {port['id']} is currently a parent port for trunk {trunk['id']}."
        raise Refusal(409, reason, "PortInUseAsTrunkParent")
    if trunk := cloud[TRUNKS].first("sub_port", port["id"]):
        raise Refusal(409, f"Port {port['id']} is currently a subport for trunk {trunk['id']}.", "PortInUseAsSubPort")


TRUNKS = Trunks()
PORTS.delete_guards.append(_port_unused)
