"""EC2's instances, and the launch configurations that groups make them from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...values import UNKNOWN, Unknown, reveal
from ..calls import traced
from ..coercion import to_integer
from ..declaration import Declaration
from ..evaluation import NotKnown, as_map
from ..loader import plain
from ..problems import TemplateError
from ..scope import Reading
from .keys_given import GivenKeys, Shape, derived, joined, not_in_heat
from .translation import Piece, Translation, Use, node_referred

SERVER = "OS::Nova::Server"
INIT = "AWS::CloudFormation::Init"

_OF_A_LAUNCH = {
    "ImageId": "image",
    "InstanceType": "flavor",
    "KeyName": "key_name",
    "SecurityGroups": "security_groups",
    "UserData": "user_data",
    "BlockDeviceMappings": "block_device_mapping",
    "NovaSchedulerHints": "scheduler_hints",
}
_MAPPING = Shape({"DeviceName": "", "Ebs": ""}, ("DeviceName", "Ebs"), not_in_heat("NoDevice", "VirtualName"))
_EBS = Shape(
    {"SnapshotId": "snapshot_id", "VolumeSize": "volume_size", "DeleteOnTermination": "delete_on_termination"},
    ("SnapshotId",),
    not_in_heat("Iops", "VolumeType"),
)
_VOLUME = Shape({"VolumeId": "volume_id", "Device": "mountpoint"}, ("VolumeId", "Device"))
_INTERFACE = Shape({"NetworkInterfaceId": "", "DeviceIndex": ""}, ("NetworkInterfaceId", "DeviceIndex"))
_ADDRESSES = ("PrivateDnsName", "PrivateIp", "PublicDnsName", "PublicIp")


def _device(mapping: GivenKeys) -> dict[str, Any]:
    device = mapping.inner("Ebs", _EBS).renamed(*_EBS.becomes) | {"device_name": mapping["DeviceName"]}
    return device | ({"delete_on_termination": True} if device["delete_on_termination"] is None else {})


def _hints(pairs: list[list[str]]) -> dict[str, Any]:
    """A key that is given several times stands for a list."""
    values: dict[str, list[str]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return {key: each[0] if len(each) == 1 else each for key, each in values.items()}


def _networks(given: GivenKeys) -> Any:
    """As in Heat, SubnetId counts only without NetworkInterfaces."""
    if isinstance(interfaces := given.values("NetworkInterfaces"), Unknown):
        return interfaces
    ports = []
    for position, entry in enumerate(interfaces):
        if isinstance(reveal(entry), dict):
            interface = GivenKeys(given.resource, entry, _INTERFACE, ("NetworkInterfaces",))
            ports.append((interface.get("DeviceIndex", to_integer, 0), interface["NetworkInterfaceId"]))
        else:
            ports.append((position, entry))
    networks = [{"port": port} for _, port in sorted(ports, key=lambda each: each[0])]
    return networks or ([{"subnet": given["SubnetId"]}] if given.has("SubnetId") else [])


def metadata_of(resource: Declaration, reading: Reading) -> Any:
    try:
        return plain((resource.metadata and resource.metadata(reading)) or {})
    except NotKnown:
        return UNKNOWN


def cfn_tools(resource: Declaration, user: str | None, reading: Reading) -> dict[str, Any]:
    """The server's internal property, from which it prepares the guest for cfn-init."""
    return {"cfn_tools": {"metadata": metadata_of(resource, reading), "user": user}}


def boots_for_cfn_init(server: Declaration, now: Reading) -> Callable[[Reading], dict[str, Any]] | None:
    """An OS::Nova::Server does so only if it has something for cfn-init, and Heat's default format."""
    try:
        if not server.metadata or INIT not in as_map(server.metadata(now), "metadata"):
            return None
        chosen = reveal(server.properties(now).get("user_data_format"))
    except (NotKnown, TemplateError):
        # A section that nothing reads may have mistakes.
        return None
    return partial(cfn_tools, server, None) if chosen in (None, "HEAT_CFNTOOLS") else None


class Instance(Translation):
    name = "AWS::EC2::Instance"
    makes = (SERVER, "OS::Cinder::VolumeAttachment")
    shape = Shape(
        {
            "SecurityGroupIds": "security_groups",
            **_OF_A_LAUNCH,
            "AvailabilityZone": "availability_zone",
            "NetworkInterfaces": "networks",
            "SubnetId": "networks",
            "Tags": "metadata",
            "Volumes": "",
        },
        required=("ImageId", "InstanceType"),
        refused=not_in_heat(
            *("DisableApiTermination", "KernelId", "Monitoring", "PlacementGroupName", "PrivateIpAddress"),
            *("RamDiskId", "SourceDestCheck", "Tenancy"),
        ),
    )
    attributes = {"AvailabilityZone": "@zone", **dict.fromkeys(_ADDRESSES, "first_address")}
    reads_metadata = True

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        launched = [name for name in _OF_A_LAUNCH.values() if name != "security_groups" and use.as_launched]
        yield Piece(
            SERVER,
            lambda given, reading: self.translated(given),
            spelling={"cfn_tools": "Metadata"}
            | ({"networks": "NetworkInterfaces"} if given.has("NetworkInterfaces") else {}),
            internal=partial(cfn_tools, use.resource, "ec2-user"),
            as_launched=tuple(launched),
        )
        if isinstance(volumes := given.values("Volumes"), Unknown):
            raise NotKnown("the length of Volumes", volumes)
        spelling = dict.fromkeys(_VOLUME.becomes.values(), "Volumes")
        for index in range(len(volumes)):
            yield Piece(self.makes[1], partial(self._attachment, use, index), f"volume{index}", spelling)

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        groups = joined(given.values("SecurityGroups"), given.values("SecurityGroupIds"))
        if given.has("NetworkInterfaces") and groups:
            raise given.error("NetworkInterfaces", "cannot go with security groups: give each interface a GroupSet")
        return given.renamed("ImageId", "InstanceType", "KeyName", "AvailabilityZone", "UserData") | {
            "image_update_policy": "REPLACE",
            "security_groups": groups,
            "networks": _networks(given),
            "metadata": given.tags(),
            "scheduler_hints": derived(_hints, given.pairs("NovaSchedulerHints")),
            "block_device_mapping": given.each("BlockDeviceMappings", _MAPPING, _device),
        }

    def _attachment(self, use: Use, index: int, given: GivenKeys, reading: Reading) -> dict[str, Any]:
        volumes = given.each("Volumes", _VOLUME, lambda volume: volume.renamed(*_VOLUME.becomes))
        volume = volumes if isinstance(volumes, Unknown) else volumes[index]
        known = volume if isinstance(volume, dict) else dict.fromkeys(_VOLUME.becomes.values(), traced(UNKNOWN, volume))
        return known | {"instance_uuid": use.reference(reading)}

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        if name == "AvailabilityZone" and not use.resource.external_id and (zone := use.given(reading)[name]):
            return zone
        return super().attribute(use, reading, name)


def like_instance(given: GivenKeys, now: Reading, reading: Reading) -> dict[str, Any]:
    """What `InstanceId` lends to a launch configuration or a group."""
    if not given.has("InstanceId"):
        return {}
    instance = node_referred(given.resource.written.part("InstanceId"), now)
    if not isinstance(instance, Use) or instance.type != Instance.name or instance.resource.external_id:
        raise given.error("InstanceId", f"must be a reference to an {Instance.name} of the same template")
    own = instance.given(reading)
    groups = joined(own.values("SecurityGroups"), own.values("SecurityGroupIds"))
    lent = {key: own[key] for key in ("ImageId", "InstanceType", "KeyName")} | {"SecurityGroups": groups}
    return {key: value for key, value in lent.items() if value}


class LaunchConfiguration(Translation):
    name = "AWS::AutoScaling::LaunchConfiguration"
    shape = Shape({**_OF_A_LAUNCH, "InstanceId": ""}, refused=not_in_heat("KernelId", "RamDiskId"))
    reads_metadata = True

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        if not given.has("InstanceId"):
            given.require("ImageId", "InstanceType")
        # Its mistakes show even if no group has a member.
        Instance().translated(GivenKeys(use.resource, self.launch(use, use.now), Instance.shape))
        yield Piece(
            self.name, lambda _, reading: self.launch(use, reading) | {"Metadata": metadata_of(use.resource, reading)}
        )

    def launch(self, use: Use, reading: Reading) -> dict[str, Any]:
        """The properties of an instance."""
        given = use.given(reading)
        own = {key: value for key, value in given.data.items() if key in _OF_A_LAUNCH and value is not None}
        return like_instance(given, use.now, reading) | own
