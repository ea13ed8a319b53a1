"""What to say of a resource type that is not supported."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..errors import did_you_mean
from ..template.aws.expanding import TRANSLATIONS
from ..template.aws.scaling import GROUP_SHAPES
from ..template.containers import CONTAINER_TYPES

_ALARM = "Use the OS::Aodh types, or let your monitoring start a job that runs stack_scale with the policy."
_ADVICE = {
    "OS::Aodh::Alarm": "Aodh has dropped this type of alarm. Use OS::Aodh::GnocchiAggregationByResourcesAlarm.",
    "OS::Aodh::CombinationAlarm": "Aodh has dropped this type of alarm. Use OS::Aodh::CompositeAlarm.",
    "OS::Monasca::*": _ALARM,
    "AWS::CloudWatch::*": _ALARM,
    "OS::Designate::Domain": "It went with Designate's v1 API. Use OS::Designate::Zone, which has the same properties.",
    "OS::Designate::Record": (
        "It went with Designate's v1 API. Use OS::Designate::RecordSet, with zone for domain and the list records for "
        "data. A priority goes in front of the data, as in '10 mail.example.com.'."
    ),
    "OS::Heat::HARestarter": "Use server_replace, or drift: strict.",
    "AWS::ElasticLoadBalancing::*": "Use the OS::Octavia types.",
    "OS::Neutron::Pool*": "Use the OS::Octavia types.",
    "OS::Neutron::HealthMonitor": "Use the OS::Octavia types.",
    "OS::Neutron::LoadBalancer": "Use the OS::Octavia types.",
}
_OTHERWISE = "Make it with an Ansible module and pass its id as a parameter, or map the type to OS::Heat::None."


def advice_for(type: str, supported: Iterable[str]) -> str:
    advice = next((words for pattern, words in _ADVICE.items() if fnmatchcase(type, pattern)), None)
    nearest = did_you_mean(type, [*supported, *CONTAINER_TYPES, *TRANSLATIONS, *GROUP_SHAPES])
    return advice or f"{nearest} {_OTHERWISE}".lstrip()
