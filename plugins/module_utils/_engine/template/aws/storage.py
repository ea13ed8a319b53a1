"""Volumes and buckets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..coercion import to_string
from ..scope import Reading
from .keys_given import GivenKeys, Shape, derived
from .translation import Piece, Translation, Use

_WEBSITE = Shape({"IndexDocument": "Web-Index", "ErrorDocument": "Web-Error"})
_PRIVATE = ("Private", "BucketOwnerRead", "BucketOwnerFullControl")


class Ec2Volume(Translation):
    name = "AWS::EC2::Volume"
    makes = ("OS::Cinder::Volume",)
    shape = Shape(
        {"AvailabilityZone": "availability_zone", "Size": "size", "SnapshotId": "backup_id", "Tags": "metadata"},
        required=("AvailabilityZone",),
    )

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        def volume(given: GivenKeys, reading: Reading) -> dict[str, Any]:
            return given.renamed("AvailabilityZone", "Size", "SnapshotId") | {"metadata": given.tags()}

        yield Piece(self.makes[0], volume, immutable=("availability_zone", "backup_id"))


def _device(value: Any) -> str:
    if not re.fullmatch(r"/dev/vd[b-z]", device := to_string(value)):
        raise ValueError("must be one of /dev/vdb to /dev/vdz")
    return device


class Ec2VolumeAttachment(Translation):
    name = "AWS::EC2::VolumeAttachment"
    makes = ("OS::Cinder::VolumeAttachment",)
    shape = Shape(
        {"InstanceId": "instance_uuid", "VolumeId": "volume_id", "Device": "mountpoint"},
        required=("InstanceId", "VolumeId", "Device"),
    )

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        return given.renamed("InstanceId", "VolumeId") | {"mountpoint": given.converted("Device", _device)}


class Bucket(Translation):
    name = "AWS::S3::Bucket"
    makes = ("OS::Swift::Container",)
    shape = Shape(
        {"AccessControl": "X-Container-Read", "WebsiteConfiguration": "X-Container-Meta", "Tags": "X-Container-Meta"}
    )
    attributes = {"DomainName": "DomainName", "WebsiteURL": "WebsiteURL"}

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        readers = dict.fromkeys(_PRIVATE, "") | {
            "PublicRead": ".r:*",
            "AuthenticatedRead": f"{use.identity.project_id}:*",
        }

        def acl(word: Any) -> str:
            if word == "PublicReadWrite":
                raise ValueError("cannot be PublicReadWrite: Swift lets nobody write without a token")
            if not isinstance(word, str) or word not in readers:
                raise ValueError(f"must be one of {', '.join(readers)}")
            return readers[word]

        def container(given: GivenKeys, reading: Reading) -> dict[str, Any]:
            website = given.inner("WebsiteConfiguration", _WEBSITE).renamed(*_WEBSITE.becomes)
            pages, tags = {key: page for key, page in website.items() if page}, given.tags("S3-Tag-")
            metadata = (
                pages | tags if isinstance(tags, dict) else derived(lambda both: both[0] | both[1], [pages, tags])
            )
            return {"X-Container-Read": given.converted("AccessControl", acl), "X-Container-Meta": metadata}

        yield Piece(self.makes[0], container)
