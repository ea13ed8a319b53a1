"""The types that are loaded only when a stack names one. Ansible ships only what an import statement names."""

from __future__ import annotations

from ..model.resource_type import ResourceType
from ..model.type_registry import Family

Classes = tuple[type[ResourceType], ...]


def _aodh() -> Classes:
    from .aodh.rules import CLASSES

    return CLASSES


FAMILIES: tuple[Family, ...] = (Family(("OS::Aodh::", "OS::Ceilometer::Gnocchi"), _aodh),)
