"""The ports and volumes of a server: noting them, handing them on, and taking them back."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from typing import Any

from ....cloud.call_errors import NotFound
from ....cloud.endpoint import Body
from ....cloud.kinds import PORTS
from ....errors import HearthError
from ....model.markers import marker_of
from ....model.resource import Resource
from ....model.updates import own_values, values_given
from ....state.notes import Saved
from ..old_nova import BOOT_ONLY, FIXED_FLAGS, flags_are_fixed, is_boot_only
from .calls_to_nova import NovaServer, macs_of, volumes_of
from .server_table import boot_volume, devices, given_volumes, per_port


def attached_ports(resource: Resource) -> list[str]:
    return [port["id"] for port in ports_on(resource)]


def ports_on(resource: Resource) -> list[Body]:
    """In the order of the guest's interfaces."""
    ports = {port["id"]: port for port in PORTS.search(resource.cloud, device_id=resource.id)}
    for id, port in ports.items():
        resource.cache.note(PORTS, id, port)
    order, macs = resource.data.get("order") or resource.applied["ports"] or [], macs_of(resource.body)

    def position(id: str) -> tuple[int, int]:
        mac = ports[id]["mac_address"]
        return order.index(id) if id in order else len(order), macs.index(mac) if mac in macs else len(macs)

    return [ports[id] for id in sorted(ports, key=position)]


def guest_volumes(resource: Resource) -> list[str]:
    """Those that the stack did not attach."""
    own = {*given_volumes(resource.applied), *made_volumes(resource)}
    return [
        id
        for id in volumes_of(resource.body)
        if id not in own and not resource.index.has_link("OS::Cinder::VolumeAttachment", resource.id, id)
    ]


def inventory(resource: Resource) -> Saved:
    """What is attached, and which of it others attached."""
    context, ports = resource.context, attached_ports(resource)
    flags, url = volumes_of(resource.body), f"{context.servers.url(resource.id)}/os-volume_attachments"
    attachments = resource.cloud.compute.get(url)["volumeAttachments"] if flags else []
    volumes = [
        {"id": each["volumeId"], "device": each.get("device"), "flag": flags.get(each["volumeId"], False)}
        for each in sorted(attachments, key=lambda each: (len(each.get("device") or ""), each.get("device") or ""))
    ]
    guests = guest_volumes(resource)
    declared = {port for ports in values_given(resource, "ports") for port in ports or []}
    return {
        "ports": ports,
        "volumes": volumes,
        "guests": {
            "ports": [port for port in ports if port not in declared and context.index.find("port", port) is None],
            "volumes": [volume for volume in volumes if volume["id"] in guests],
        },
    }


def inheritance(resource: Resource) -> dict[str, list[Any]]:
    """What others had attached to the servers that this one displaces."""
    ports: list[str] = []
    volumes: dict[str, Body] = {}
    for other in resource.siblings:
        for guests in filter(None, ((other.saved or {}).get("guests"), other.data.get("inherited"))):
            ports += [port for port in guests["ports"] if port not in ports]
            volumes |= {volume["id"]: volume for volume in guests["volumes"]}
    return {"ports": ports, "volumes": list(volumes.values())}


def count_in_order(wanted: list[Any], attached: list[str]) -> int:
    """How many of the first wanted ports are attached in their order already."""
    remaining = iter(attached)
    return next((index for index, port in enumerate(wanted) if port not in remaining), len(wanted))


def set_ports(resource: Resource, nova: NovaServer, guests: list[str]) -> None:
    """Brings the interfaces to the declared list, followed by those of `guests` that are free or here."""
    wanted, attached = list(resource.properties["ports"]), attached_ports(resource)
    ours = {port for ports in own_values(resource, "ports") for port in ports or []}
    leaving = [port for port in attached if port not in wanted and (port in ours or resource.strict)]
    # A tag is given with the attach, so a new one takes a detach.
    tags, old_tags = per_port(resource.properties, "tag"), per_port(resource.applied, "tag")
    leaving += [port for port in attached if port in wanted and tags.get(port) != old_tags.get(port)]
    staying = [port for port in attached if port in wanted and port not in leaving]
    # Nova only appends. A port that someone took off is put back without disturbing those behind it.
    if leaving or wanted != resource.applied["ports"] or resource.record.attempted[:-1] or resource.undoing:
        in_order = count_in_order(wanted, staying)
        leaving += [port for port in staying if port not in wanted[:in_order]]
    # What could not be attached again stays where it is.
    leaving = [port for port in leaving if port not in wanted or not is_boot_only(resource.context, port)]
    leaving = [port for port in leaving if port not in wanted or port not in resource.data.get("nova_ports", [])]
    nova.detach_ports(leaving)
    missing = [port for port in wanted if port in leaving or port not in attached]
    for port in [port for port in missing if resource.undoing and is_boot_only(resource.context, port)]:
        missing.remove(port)
        resource.context.warn(f"{resource.record.address} stays without port {port}, as {BOOT_ONLY}.")
    for port in guests:
        body = resource.cache.fetch(PORTS, port)
        if body is not None and not body["device_id"] and not resource.strict:
            missing.append(port)
    resource.data["order"] = [port for port in attached if port not in leaving] + missing
    if missing:
        resource.save()
    for port in missing:
        nova.attach_port(port, tags.get(port))


def take_volumes(resource: Resource, nova: NovaServer, volumes: list[Body]) -> None:
    """Attaches those that are free, and gives each its `delete_on_termination`."""
    context = resource.context
    for volume in volumes:
        held = volumes_of(nova.read())
        if volume["id"] not in held:
            body = context.cache.fetch(context.volumes, volume["id"])
            if body is None or (body["attachments"] and not body.get("multiattach")):
                continue
            nova.attach_volume(volume["id"], volume["device"])
        nova.await_volume(volume["id"])
        if volume["flag"] == held.get(volume["id"], False):
            continue
        if flags_are_fixed(context):
            context.warn(f"{resource.record.address}: volume {volume['id']} has lost its flag, as {FIXED_FLAGS}.")
        else:
            nova.set_delete_flag(volume["id"], volume["flag"])


def movable_volumes(resource: Resource) -> list[str]:
    """All but the root disk and those that Nova made for this server."""
    fixed = {boot_volume(resource.applied), *made_volumes(resource)}
    return [volume for volume in volumes_of(resource.body) if volume not in fixed]


def made_volumes(resource: Resource, others: Container[str] = ()) -> list[str]:
    """Those that Nova made for the server. Until they are noted: its first ones, as many as it asked for."""
    if "made_volumes" in resource.data:
        return list(resource.data["made_volumes"])
    asked = sum(device["source_type"] in ("image", "snapshot") for device in devices(resource.applied))
    given = given_volumes(resource.applied)
    return [id for id in volumes_of(resource.body) if id not in given and id not in others][:asked]


def volumes_that_go(resource: Resource) -> list[str]:
    """Those that are deleted with the server."""
    context, made, committed = resource.context, made_volumes(resource), resource.record.committed

    def goes(volume: str, flag: bool) -> bool:
        if volume in made:
            return flag or not committed
        if record := context.index.find("volume", volume):
            leaves = ("volume", volume) in context.outlook.doomed and (
                record.deletion_policy == "Delete" or record.phase == "creating"
            )
            return flag and leaves and _is_stuck(resource, volume)
        # Only the end of the stack honours the flag, and only where the template gave it to a volume from outside.
        asked = given_volumes(resource.applied).get(volume, {}).get("delete_on_termination", False)
        if not (asked and committed and context.outlook.ending and (flag or flags_are_fixed(context))):
            return False
        marker = marker_of(context.cache.get(context.volumes, volume) or {})
        return marker is None or marker.label == context.label

    return [volume for volume, flag in volumes_of(resource.body).items() if goes(volume, flag)]


def _is_stuck(resource: Resource, volume: str) -> bool:
    """Nova can neither change its flag nor detach it."""
    never_ran = resource.record.phase == "creating" and resource.body["status"] in ("BUILD", "ERROR")
    return flags_are_fixed(resource.context) and (never_ran or volume == boot_volume(resource.applied))


def volumes_at_risk(resource: Resource) -> list[str]:
    """Those that are to outlive the server, and that Nova would delete with it."""
    going = volumes_that_go(resource)
    return [id for id, on in volumes_of(resource.body).items() if on and id not in going and _is_stuck(resource, id)]


def _has_permit(resource: Resource, volume: str) -> bool:
    return resource.cloud.gate.allows("delete", *resource.context.volumes.location(volume))


def _permitted_to_go(resource: Resource) -> list[str]:
    # A server that has not finished its first boot gets its own volumes only after the plan has looked.
    # One that is half deleted has no permits any more.
    unseen = (
        made_volumes(resource) if resource.type.health.is_leaving(resource) or not resource.record.committed else []
    )
    going = (id for id in volumes_that_go(resource) if id not in resource.context.pinned)
    return [id for id in going if id in unseen or _has_permit(resource, id)]


def volumes_left_behind(resource: Resource) -> list[str]:
    """Those that go with the server, but that this Nova cannot be told to delete."""
    if resource.live is None or not flags_are_fixed(resource.context):
        return []
    return [id for id in _permitted_to_go(resource) if not volumes_of(resource.body)[id]]


def _take_off(resource: Resource, nova: NovaServer, volume: str) -> None:
    """Saves a volume whose flag cannot be cleared."""
    if _is_stuck(resource, volume):
        raise HearthError(f"Nova would delete volume {volume} with it: {FIXED_FLAGS}")
    if resource.may("stop") and resource.body["status"] in ("ERROR", "SUSPENDED"):
        nova.stop()
    nova.detach_volume(volume)


def spare_devices(resource: Resource, nova: NovaServer) -> None:
    """Ahead of a delete: keeps Nova from taking along what is to outlive the server."""
    context, going = resource.context, _permitted_to_go(resource)
    for volume, flag in volumes_of(resource.body).items():
        if (volume in going) == flag:
            continue
        if not flags_are_fixed(context):
            # The clean-up may have detached the volume since the server was read.
            with suppress(NotFound):
                nova.set_delete_flag(volume, not flag)
        elif flag and not _has_permit(resource, volume):
            _take_off(resource, nova, volume)
    # Nova deletes a port that it made, unless the port no longer points at the server.
    for port in resource.data.get("nova_ports", []):
        body = context.cache.fetch(PORTS, port)
        # One that the template does not list ends with the server, unless a successor is to inherit it.
        wanted = resource.record.saved is not None or port in (resource.applied["ports"] or ())
        if body is not None and body["device_id"] == resource.id and (wanted or context.index.find("port", port)):
            PORTS.update(resource.cloud, port, {"device_id": ""})
