"""Every supported resource type, and the checks of a whole plan that need to know them."""

from __future__ import annotations

from ..model.type_registry import TypeRegistry
from ..plan.guards import Checks
from ..template.aws.expanding import TRANSLATIONS
from .cinder.volume import Volume
from .cinder.volume_attachment import VolumeAttachment
from .cinder.volume_snapshot import VolumeSnapshot
from .cinder.volume_type import VolumeType
from .families import FAMILIES
from .glance.image import Image
from .glance.server_image import ServerImage
from .glance.web_image import WebImage
from .heat.cloud_config import CloudConfig
from .heat.delay import Delay
from .heat.multipart_mime import MultipartMime
from .heat.objectless import Launch, Objectless
from .heat.random_string import RandomString
from .heat.scaling_policy import ScalingPolicy
from .heat.software.deployed_server import DeployedServer
from .heat.software.deployment import SoftwareDeployment, StructuredDeployment
from .heat.software_config import SoftwareComponent, SoftwareConfig, StructuredConfig
from .heat.state_only import Nothing
from .heat.swift_signal import SwiftSignal
from .heat.test_resource import TestResource
from .heat.value import Value
from .heat.wait_condition import CfnWaitCondition, WaitCondition
from .heat.wait_handle import CfnHandle, HeatHandle, SwiftHandle, UpdateHandle
from .neutron.extra_routes import ExtraRoute, ExtraRouteSet
from .neutron.floating_ip import FloatingIP
from .neutron.floating_ip_association import FloatingIPAssociation
from .neutron.mac_addresses import check_macs
from .neutron.net import Net
from .neutron.port import Port
from .neutron.provider_net import ProviderNet
from .neutron.qos_policy import QoSPolicy
from .neutron.qos_rules import BandwidthLimitRule, DscpMarkingRule, MinimumBandwidthRule, MinimumPacketRateRule
from .neutron.rbac_policy import RBACPolicy
from .neutron.router import Router
from .neutron.router_gateway import RouterGateway
from .neutron.router_interface import RouterInterface
from .neutron.security_group import SecurityGroup
from .neutron.security_group_rule import SecurityGroupRule
from .neutron.subnet import Subnet
from .neutron.subnet_pool import SubnetPool
from .neutron.subnet_room import check_subnet_room
from .neutron.trunk import Trunk
from .nova.flavor import Flavor
from .nova.keypair import KeyPair
from .nova.nova_floating_ip import NovaFloatingIP
from .nova.nova_floating_ip_association import NovaFloatingIPAssociation
from .nova.server.delete_flags import check_delete_flags
from .nova.server.hidden_servers import check_named_servers
from .nova.server.server import Server
from .nova.server_group import ServerGroup
from .octavia.health_monitor import HealthMonitor
from .octavia.l7_policy import L7Policy
from .octavia.l7_rule import L7Rule
from .octavia.listener import Listener
from .octavia.load_balancer import LoadBalancer
from .octavia.pool import Pool
from .octavia.pool_member import PoolMember
from .shared.microversions import check_microversions
from .shared.quota_check import check_quota
from .swift.container import SwiftContainer
from .unsupported import advice_for

_CLASSES = (
    *(SoftwareConfig, StructuredConfig, CloudConfig, MultipartMime, Delay, TestResource),
    *(RandomString, Value, Nothing, Launch, ScalingPolicy),
    *(WaitCondition, CfnWaitCondition, HeatHandle, CfnHandle, UpdateHandle),
    *(SoftwareDeployment, StructuredDeployment, SoftwareComponent, DeployedServer, SwiftSignal, SwiftHandle),
    *(WebImage, Image),
    *(Net, Subnet, Port, ProviderNet, FloatingIP, FloatingIPAssociation, RBACPolicy, SubnetPool, Trunk),
    *(Router, RouterInterface, RouterGateway, ExtraRoute, ExtraRouteSet, SecurityGroup, SecurityGroupRule),
    *(QoSPolicy, BandwidthLimitRule, DscpMarkingRule, MinimumBandwidthRule, MinimumPacketRateRule),
    *(Server, ServerGroup, Flavor, KeyPair, NovaFloatingIP, NovaFloatingIPAssociation),
    *(Volume, VolumeAttachment, VolumeType),
    *(LoadBalancer, Listener, Pool, PoolMember, HealthMonitor, L7Policy, L7Rule),
    *(SwiftContainer,),
    *(ServerImage, VolumeSnapshot),
)
_OBJECTLESS = [Objectless(name) for name, each in TRANSLATIONS.items() if not each.makes and name != Launch.name]
TYPES: TypeRegistry = TypeRegistry(
    [*(each() for each in _CLASSES), *_OBJECTLESS], lambda name: advice_for(name, TYPES.by_name), FAMILIES
)
CHECKS = Checks(
    of_support=(check_macs, check_named_servers, check_microversions),
    of_permits=(check_delete_flags,),
    of_room=(check_quota, check_subnet_room),
)
