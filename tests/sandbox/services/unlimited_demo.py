"""As on the lab, the project `demo` has no quota to speak of."""

from ..cloud import Cloud
from ..web import Caller, fixture
from .cinder.api import QUOTAS as CINDER
from .keystone import PROJECTS
from .neutron.api import QUOTAS as NEUTRON
from .nova.api import QUOTAS as NOVA


@fixture
def lift_quotas(cloud: Cloud, admin: Caller) -> None:
    [demo] = cloud[PROJECTS].find("name", "demo")
    NOVA.set(cloud, demo["id"], dict.fromkeys(NOVA.defaults.keys() - {"metadata_items"}, -1))
    NEUTRON.set(cloud, demo["id"], dict.fromkeys(NEUTRON.defaults, -1))
    CINDER.set(cloud, demo["id"], {"volumes": -1, "gigabytes": -1})
