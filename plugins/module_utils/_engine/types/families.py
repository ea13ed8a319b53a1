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


def _quotas() -> Classes:
    from .shared.project_quotas import CinderQuota, NeutronQuota, NovaQuota, OctaviaQuota

    return NovaQuota, NeutronQuota, CinderQuota, OctaviaQuota


def _of_operators() -> Classes:
    from .cinder.encryption import EncryptedVolumeType
    from .cinder.qos import QoSAssociation, QoSSpecs
    from .ironic.node_port import IronicPort
    from .nova.host_aggregate import HostAggregate

    return HostAggregate, QoSSpecs, QoSAssociation, EncryptedVolumeType, IronicPort


def _rarer_of_neutron() -> Classes:
    from .neutron.address_scope import AddressScope
    from .neutron.port_forward import FloatingIPPortForward
    from .neutron.segment import Segment

    return AddressScope, Segment, FloatingIPPortForward


def _offerings_of_octavia() -> Classes:
    from .octavia.flavors_and_zones import AvailabilityZone, AvailabilityZoneProfile, BalancerFlavor, FlavorProfile

    return BalancerFlavor, FlavorProfile, AvailabilityZone, AvailabilityZoneProfile


def _designate() -> Classes:
    from .designate.record_set import RecordSet
    from .designate.zone import Zone

    return Zone, RecordSet


def _manila() -> Classes:
    from .manila.security_service import SecurityService
    from .manila.share import Share
    from .manila.share_network import ShareNetwork
    from .manila.share_type import ShareType

    return Share, ShareNetwork, ShareType, SecurityService


FAMILIES: tuple[Family, ...] = (
    Family(("OS::Aodh::", "OS::Ceilometer::Gnocchi"), _aodh),
    Family(("OS::Keystone::",), _keystone),
    Family(("OS::Barbican::",), _barbican),
    Family(("OS::Nova::Quota", "OS::Neutron::Quota", "OS::Cinder::Quota", "OS::Octavia::Quota"), _quotas),
    Family(("OS::Nova::HostAggregate", "OS::Cinder::QoS", "OS::Cinder::Encrypted", "OS::Ironic::"), _of_operators),
    Family(("OS::Neutron::AddressScope", "OS::Neutron::Segment", "OS::Neutron::FloatingIPPort"), _rarer_of_neutron),
    Family(("OS::Octavia::Flavor", "OS::Octavia::AvailabilityZone"), _offerings_of_octavia),
    Family(("OS::Designate::",), _designate),
    Family(("OS::Manila::",), _manila),
)
