"""Where each service is, and which microversions it speaks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..errors import HearthError, did_you_mean

if TYPE_CHECKING:
    from keystoneauth1.access import AccessInfo
    from openstack.config.cloud_region import CloudRegion

Version = tuple[int, ...]
_VERSION_IN_PATH = re.compile(r"/v\d+(\.\d+)?(?=/|$)")


@dataclass(frozen=True, eq=False)
class Api:
    title: str
    types: tuple[str, ...]
    """Its names in a catalog, the official one first."""
    root: str
    """What to append to an endpoint that names no version."""
    microversion_name: str = ""
    microversion: Version = ()
    """The newest that the engine's requests are written for."""


COMPUTE = Api("Nova", ("compute",), "/v2.1", "compute", (2, 85))
NETWORK = Api("Neutron", ("network",), "/v2.0")
VOLUME = Api("Cinder", ("block-storage", "volumev3", "volume", "block-store"), "/v3/{project}", "volume", (3, 59))
IMAGE = Api("Glance", ("image",), "/v2")
OBJECT_STORE = Api("Swift", ("object-store",), "")
LOAD_BALANCER = Api("Octavia", ("load-balancer",), "/v2")
ORCHESTRATION = Api("Heat", ("orchestration",), "/v1/{project}")
IDENTITY = Api("Keystone", ("identity",), "/v3")
KEY_MANAGER = Api("Barbican", ("key-manager",), "/v1")
DNS = Api("Designate", ("dns",), "/v2")
SHARE = Api("Manila", ("shared-file-system", "sharev2", "share"), "/v2", "share", (2, 50))
ALARMING = Api("Aodh", ("alarm", "alarming"), "/v2")
BARE_METAL = Api("Ironic", ("baremetal", "bare-metal"), "/v1", "baremetal", (1, 53))
APIS = (
    *(COMPUTE, NETWORK, VOLUME, IMAGE, OBJECT_STORE, LOAD_BALANCER, ORCHESTRATION),
    *(IDENTITY, KEY_MANAGER, DNS, SHARE, ALARMING, BARE_METAL),
)


class Catalog:
    def __init__(self, config: CloudRegion, access: AccessInfo) -> None:
        self._config = config
        self._access = access
        regions = self._regions()
        self.region: str = config.get_region_name() or next(iter(regions), "")
        if regions and self.region not in regions:
            raise HearthError(
                f"The cloud has no region '{self.region}'.{did_you_mean(self.region, regions)} "
                f"Set region_name to one of: {', '.join(regions)}."
            )
        self.urls = {api: url for api in APIS if (url := self._url(api))}

    def _regions(self) -> list[str]:
        """Nova's come first: Keystone and Swift may stand in a region of their own."""
        services = sorted(self._access.service_catalog.catalog or [], key=lambda entry: entry.get("type") != "compute")
        names = (end.get("region_id") or end.get("region") for entry in services for end in entry.get("endpoints", []))
        return list(dict.fromkeys(name for name in names if name))

    def _url(self, api: Api) -> str | None:
        found = self._config.get_endpoint(api.types[0]) or self._listed(api)
        if not found:
            return None
        found = re.sub(r"%\((project|tenant)_id\)s", self._access.project_id or "", found.rstrip("/"))
        if _VERSION_IN_PATH.search(urlsplit(found).path):
            return found
        return found + api.root.format(project=self._access.project_id)

    def _listed(self, api: Api) -> str | None:
        interface = self._config.get_interface(api.types[0]) or "public"
        region = self._config.get_region_name(api.types[0]) or self.region or None
        for name in api.types:
            for url in self._access.service_catalog.get_urls(
                service_type=name, interface=interface, region_name=region
            ):
                if url:
                    return url
        return None


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def show_version(version: Version) -> str:
    return ".".join(map(str, version))


def discovery_url(url: str) -> str:
    """The endpoint up to its version. Without the slash Nova and Cinder redirect, and may lose a proxy's prefix."""
    parts = urlsplit(url)
    ends = [match.end() for match in _VERSION_IN_PATH.finditer(parts.path)]
    return parts._replace(path=parts.path[: ends[-1]] + "/").geturl() if ends else url


def newest_version(document: Any) -> Version:
    """Empty where the service has no microversions."""
    if not isinstance(document, dict):
        return ()
    entries = document.get("versions") or [document.get("version") or {}]
    texts = (entry.get("max_version") or entry.get("version") for entry in entries)
    return max((parse_version(text) for text in texts if text), default=())
