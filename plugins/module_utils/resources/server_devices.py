"""The ports and volumes of a server: noting them, handing them on, and taking them back."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from typing import Any

from ..cloud.errors import NotFound
from ..errors import HearthError
from .collections import PORTS, Body
from .nova import Machine, macs_of, volumes_of
from .old_nova import BOOT_ONLY, FIXED_FLAGS, flags_are_fixed, is_boot_only
from .server_table import boot_volume, devices, given_volumes, per_port
from .subject import Subject


def attached_ports(subject: Subject) -> list[str]:
    """In the order of the guest's interfaces."""
    ports = {port["id"]: port for port in PORTS.search(subject.cloud, device_id=subject.id)}
    order, macs = subject.data.get("order") or subject.before["ports"] or [], macs_of(subject.body)

    def position(id: str) -> tuple[int, int]:
        mac = ports[id]["mac_address"]
        return order.index(id) if id in order else len(order), macs.index(mac) if mac in macs else len(macs)

    return sorted(ports, key=position)


def guest_volumes(subject: Subject) -> list[str]:
    """Those that the stack did not attach."""
    own = {*given_volumes(subject.before), *made_volumes(subject)}
    return [id for id in volumes_of(subject.body) if id not in own and not subject.world.attaches(subject.id, id)]


def inventory(subject: Subject) -> dict[str, Any]:
    """What is attached, and which of it others attached."""
    world, ports = subject.world, attached_ports(subject)
    attachments = subject.cloud.compute.get(f"{world.servers.url(subject.id)}/os-volume_attachments")[
        "volumeAttachments"
    ]
    flags = volumes_of(subject.body)
    volumes = [
        {"id": each["volumeId"], "device": each.get("device"), "flag": flags.get(each["volumeId"], False)}
        for each in sorted(attachments, key=lambda each: (len(each.get("device") or ""), each.get("device") or ""))
    ]
    guests = guest_volumes(subject)
    declared = {port for ports in subject.declared_values("ports")[1:] for port in ports or []}
    return {
        "ports": ports,
        "volumes": volumes,
        "guests": {
            "ports": [port for port in ports if port not in declared and world.record_with_id("port", port) is None],
            "volumes": [volume for volume in volumes if volume["id"] in guests],
        },
    }


def inheritance(subject: Subject) -> dict[str, list[Any]]:
    """What others had attached to the servers that this one displaces."""
    ports: list[str] = []
    volumes: dict[str, Body] = {}
    for other in subject.siblings:
        for guests in filter(None, ((other.saved or {}).get("guests"), other.data.get("inherited"))):
            ports += [port for port in guests["ports"] if port not in ports]
            volumes |= {volume["id"]: volume for volume in guests["volumes"]}
    return {"ports": ports, "volumes": list(volumes.values())}


def count_in_order(wanted: list[Any], attached: list[str]) -> int:
    """How many of the first wanted ports are attached in their order already."""
    remaining = iter(attached)
    return next((index for index, port in enumerate(wanted) if port not in remaining), len(wanted))


def set_ports(subject: Subject, machine: Machine, guests: list[str]) -> None:
    """Brings the interfaces to the declared list, followed by those of `guests` that are free or here."""
    wanted, attached = list(subject.properties["ports"]), attached_ports(subject)
    ours = {port for ports in subject.declared_values("ports") for port in ports or []}
    leaving = [port for port in attached if port not in wanted and (port in ours or subject.strict)]
    # A tag is given with the attach, so a new one takes a detach.
    tags, old_tags = per_port(subject.properties, "tag"), per_port(subject.before, "tag")
    leaving += [port for port in attached if port in wanted and tags.get(port) != old_tags.get(port)]
    staying = [port for port in attached if port in wanted and port not in leaving]
    # Nova only appends. A port that someone took off is put back without disturbing those behind it.
    if leaving or wanted != subject.before["ports"] or subject.record.attempted[:-1] or subject.restoring:
        in_order = count_in_order(wanted, staying)
        leaving += [port for port in staying if port not in wanted[:in_order]]
    # What could not be attached again stays where it is.
    leaving = [port for port in leaving if port not in wanted or not is_boot_only(subject.world, port)]
    machine.detach_ports(leaving)
    missing = [port for port in wanted if port in leaving or port not in attached]
    for port in [port for port in missing if subject.restoring and is_boot_only(subject.world, port)]:
        missing.remove(port)
        subject.world.warn(f"{subject.record.address} stays without port {port}, as {BOOT_ONLY}.")
    for port in guests:
        body = subject.world.fetch(PORTS, port)
        if body is not None and not body["device_id"] and not subject.strict:
            missing.append(port)
    subject.data["order"] = [port for port in attached if port not in leaving] + missing
    if missing:
        subject.save()
    for port in missing:
        machine.attach_port(port, tags.get(port))


def take_volumes(subject: Subject, machine: Machine, volumes: list[Body]) -> None:
    """Attaches those that are free, and gives each its `delete_on_termination`."""
    world = subject.world
    for volume in volumes:
        held = volumes_of(machine.read())
        if volume["id"] not in held:
            body = world.fetch(world.volumes, volume["id"])
            if body is None or (body["attachments"] and not body.get("multiattach")):
                continue
            machine.attach_volume(volume["id"], volume["device"])
        machine.await_volume(volume["id"])
        if volume["flag"] == held.get(volume["id"], False):
            continue
        if flags_are_fixed(world):
            world.warn(f"{subject.record.address}: volume {volume['id']} has lost its flag, as {FIXED_FLAGS}.")
        else:
            machine.set_delete_flag(volume["id"], volume["flag"])


def movable_volumes(subject: Subject) -> list[str]:
    """All but the root disk and those that Nova made for this server."""
    fixed = {boot_volume(subject.before), *made_volumes(subject)}
    return [volume for volume in volumes_of(subject.body) if volume not in fixed]


def made_volumes(subject: Subject, others: Container[str] = ()) -> list[str]:
    """Those that Nova made for the server. Until they are noted: its first ones, as many as it asked for."""
    if "made_volumes" in subject.data:
        return list(subject.data["made_volumes"])
    asked = sum(device["source_type"] in ("image", "snapshot") for device in devices(subject.before))
    given = given_volumes(subject.before)
    return [id for id in volumes_of(subject.body) if id not in given and id not in others][:asked]


def volumes_that_go(subject: Subject) -> list[str]:
    """Those that are deleted with the server."""
    world, made, committed = subject.world, made_volumes(subject), subject.record.committed

    def goes(volume: str, flag: bool) -> bool:
        if volume in made:
            return flag or not committed
        if record := world.record_with_id("volume", volume):
            leaves = ("volume", volume) in world.outlook.doomed and (
                record.deletion_policy == "Delete" or record.phase == "creating"
            )
            return flag and leaves and _is_stuck(subject, volume)
        # Only the end of the stack honours the flag, and only where the template gave it to a volume from outside.
        asked = given_volumes(subject.before).get(volume, {}).get("delete_on_termination", False)
        return asked and committed and world.outlook.ending and (flag or flags_are_fixed(world))

    return [volume for volume, flag in volumes_of(subject.body).items() if goes(volume, flag)]


def _is_stuck(subject: Subject, volume: str) -> bool:
    """Nova can neither change its flag nor detach it."""
    never_ran = subject.record.phase == "creating" and subject.body["status"] in ("BUILD", "ERROR")
    return flags_are_fixed(subject.world) and (never_ran or volume == boot_volume(subject.before))


def volumes_at_risk(subject: Subject) -> list[str]:
    """Those that are to outlive the server, and that Nova would delete with it."""
    going = volumes_that_go(subject)
    return [id for id, flag in volumes_of(subject.body).items() if flag and id not in going and _is_stuck(subject, id)]


def _has_permit(subject: Subject, volume: str) -> bool:
    return subject.cloud.gate.allows("delete", *subject.world.volumes.location(volume))


def _permitted_to_go(subject: Subject) -> list[str]:
    # A server that has not finished its first boot gets its own volumes only after the plan has looked.
    # One that is half deleted has no permits any more.
    unseen = made_volumes(subject) if subject.type.is_leaving(subject) or not subject.record.committed else []
    return [id for id in volumes_that_go(subject) if id in unseen or _has_permit(subject, id)]


def volumes_left_behind(subject: Subject) -> list[str]:
    """Those that go with the server, but that this Nova cannot be told to delete."""
    if subject.live is None or not flags_are_fixed(subject.world):
        return []
    return [id for id in _permitted_to_go(subject) if not volumes_of(subject.body)[id]]


def _take_off(subject: Subject, machine: Machine, volume: str) -> None:
    """Saves a volume whose flag cannot be cleared."""
    gate = subject.cloud.gate
    if _is_stuck(subject, volume):
        raise HearthError(f"Nova would delete volume {volume} with it: {FIXED_FLAGS}")
    may_stop = gate.allows("stop", *subject.world.servers.location(subject.id))
    if may_stop and subject.body["status"] in ("ERROR", "SUSPENDED"):
        machine.stop()
    machine.detach_volume(volume)


def spare_devices(subject: Subject, machine: Machine) -> None:
    """Ahead of a delete: keeps Nova from taking along what is to outlive the server."""
    world, going = subject.world, _permitted_to_go(subject)
    for volume, flag in volumes_of(subject.body).items():
        if (volume in going) == flag:
            continue
        if not flags_are_fixed(world):
            # The clean-up may have detached the volume since the server was read.
            with suppress(NotFound):
                machine.set_delete_flag(volume, not flag)
        elif flag and not _has_permit(subject, volume):
            _take_off(subject, machine, volume)
    # Nova deletes a port that it made, unless the port no longer points at the server.
    for port in subject.data.get("nova_ports", []):
        body = world.fetch(PORTS, port)
        if body is not None and body["device_id"] == subject.id:
            subject.cloud.network.put(PORTS.url(port), {"port": {"device_id": ""}})
