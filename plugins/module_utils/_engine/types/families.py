"""The types that are loaded only when a stack names one. Ansible ships only what an import statement names."""

from __future__ import annotations

from ..model.resource_type import ResourceType
from ..model.type_registry import Family

Classes = tuple[type[ResourceType], ...]


def _aodh() -> Classes:
    from .aodh.rules import CLASSES

    return CLASSES


def _keystone() -> Classes:
    from .keystone.actors import KeystoneGroup, KeystoneRole, KeystoneUser
    from .keystone.projects import KeystoneDomain, KeystoneProject
    from .keystone.role_assignment import GroupRoleAssignment, UserRoleAssignment
    from .keystone.service_catalog import KeystoneEndpoint, KeystoneRegion, KeystoneService

    return (
        *(KeystoneDomain, KeystoneProject, KeystoneUser, KeystoneGroup, KeystoneRole),
        *(UserRoleAssignment, GroupRoleAssignment, KeystoneRegion, KeystoneService, KeystoneEndpoint),
    )


def _barbican() -> Classes:
    from .barbican.key_order import KeyOrder
    from .barbican.secret import BarbicanSecret
    from .barbican.secret_containers import CertificateContainer, GenericContainer, RSAContainer

    return BarbicanSecret, GenericContainer, CertificateContainer, RSAContainer, KeyOrder


FAMILIES: tuple[Family, ...] = (
    Family(("OS::Aodh::", "OS::Ceilometer::Gnocchi"), _aodh),
    Family(("OS::Keystone::",), _keystone),
    Family(("OS::Barbican::",), _barbican),
)
