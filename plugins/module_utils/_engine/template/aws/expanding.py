"""Turns one resource of CloudFormation's types into leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..declaration import Declaration
from ..nodes import Leaf, Values
from ..problems import Place
from ..scope import Reading
from . import elastic_ips, iam, instances, networks, scaling, security_groups, storage
from .translation import Piece, Translation, Use

_CLASSES: tuple[type[Translation], ...] = (
    *(instances.Instance, instances.LaunchConfiguration, scaling.AwsScalingPolicy),
    *(networks.Vpc, networks.VpcSubnet, networks.RouteTable, networks.RouteTableAssociation),
    *(networks.InternetGateway, networks.GatewayAttachment, networks.NetworkInterface),
    *(elastic_ips.ElasticIp, elastic_ips.ElasticIpAssociation, security_groups.Ec2SecurityGroup),
    *(storage.Ec2Volume, storage.Ec2VolumeAttachment, storage.Bucket),
    *(iam.User, iam.AccessKey, iam.AccessPolicy),
)
TRANSLATIONS = {each.name: each() for each in _CLASSES}


def leaves_of(
    use: Use, leaf: Callable[[Declaration, str], Leaf], reading: Callable[[Values], Reading]
) -> Iterator[Leaf]:
    """Fills in `use.companions`. `leaf` makes one of a declaration and its type."""
    resource, translation = use.resource, use.translation
    if resource.external_id:
        yield replace(leaf(resource, next(iter(translation.makes), use.type)), written_type=use.type)
        return
    spelt = {native: key for key, native in translation.shape.becomes.items() if native}
    for piece in list(translation.pieces(use, use.given(use.now))):
        declaration = replace(resource, properties=partial(_properties, use, piece))
        if piece.name or translation.reads_metadata:
            declaration.metadata = None
        if piece.name:
            declaration.address = f"{use.address}/@{piece.name}"
            declaration.depends_on = (use.address, *resource.depends_on)
            declaration.deletion_policy = "Retain" if resource.deletion_policy == "Retain" else "Delete"
            declaration.description = None
            use.companions += (declaration.address,)
        spelling = spelt | dict(piece.spelling)
        yield replace(
            leaf(declaration, piece.type),
            place_of=partial(_place_of, resource, spelling),
            written_type=use.type,
            spelling=spelling,
            internal=piece.internal and partial(_read, piece.internal, reading),
            as_launched=piece.as_launched,
            immutable=piece.immutable,
        )


def _properties(use: Use, piece: Piece, reading: Reading) -> dict[str, Any]:
    """What is not given is left out, since for some properties a null is a value."""
    return {name: value for name, value in piece.properties(use.given(reading), reading).items() if value is not None}


def _place_of(resource: Declaration, spelling: dict[str, str], name: str) -> Place:
    return resource.place_of(spelling.get(name, ""))


def _read(
    compute: Callable[[Reading], dict[str, Any]], reading: Callable[[Values], Reading], values: Values
) -> dict[str, Any]:
    return compute(reading(values))
