"""A project's quotas in one service. A resource sets some of the limits, and puts back what it found when it goes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ...cloud.call_errors import CloudError
from ...cloud.catalog import COMPUTE, LOAD_BALANCER, NETWORK, VOLUME, Api
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location, location
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import OWN_QUOTA, Claim, HasClaims, HasOrder
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.resource_type import Effect, ResourceType
from ...model.schema import Invalid, Prop, Properties

# The last two are Octavia's second spellings.
_NO_LIMITS = ("id", "project_id", "tenant_id", "loadbalancer", "healthmonitor")


@dataclass(frozen=True)
class _Limits:
    api: Api
    path: str
    key: str
    defaults: str
    can_force: bool = False
    """It takes a limit that is below what the project uses, if told to."""
    version: str | None = None

    def url(self, project: str) -> str:
        return f"{self.path}/{quote(project, safe='')}"

    def _get(self, cloud: Cloud, url: str) -> Body:
        reply = cloud.service(self.api).get(url, version=self.version)[self.key]
        return {name: limit for name, limit in reply.items() if name not in _NO_LIMITS}

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """No list has the projects that keep to the defaults."""
        return {}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        try:
            return self._get(cloud, self.url(id))
        except CloudError as error:
            # Only Nova asks Keystone.
            if error.status == 400 and "not a valid project" in error.words:
                return None
            raise

    def read_defaults(self, cloud: Cloud, project: str) -> Body:
        return self._get(cloud, f"{self.url(project)}/{self.defaults}")

    def write(self, cloud: Cloud, project: str, limits: Body, force: bool) -> None:
        service, url = cloud.service(self.api), self.url(project)
        try:
            reply = service.put(url, {self.key: limits}, version=self.version)
        except CloudError as error:
            # A Neutron that does not check the use does not know the word either.
            if not (force and self.can_force and error.status == 400):
                raise
            reply = service.put(url, {self.key: limits | {"force": True}}, version=self.version)
        if ignored := [name for name, limit in limits.items() if reply[self.key].get(name) != limit]:
            raise HearthError(f"{self.api.title} ignored {', '.join(ignored)}. It may take its limits from Keystone")


def _table(*names: str, **spelt_otherwise: str) -> dict[str, Prop]:
    sent_as = {name: name for name in names} | spelt_otherwise
    limits = {name: Prop("integer", "update", minimum=-1, api=api) for name, api in sent_as.items()}
    return {"project": Prop(required=True, lookup="project"), **limits}


class _Quota(ResourceType, HasClaims, HasOrder, Importer):
    """Its id is the project's. `data["earlier"]` has each limit that it has set, with the value before that."""

    limits: _Limits
    exclusive = {"quota": "project's quota"}

    def _given(self, properties: Properties) -> Body:
        """By the API's names."""
        table = self.properties.items()
        return {prop.api: properties[name] for name, prop in table if prop.api and properties[name] is not None}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if not self._given(properties):
            names = (name for name, prop in self.properties.items() if prop.api)
            raise Invalid(f"give at least one of {', '.join(names)}")
        return properties

    def vet(self, resource: Resource) -> None:
        project = resource.properties["project"]
        if not (isinstance(project, str) and resource.cloud.has(str(self.service))):
            return
        if (now := resource.cache.get(self.limits, project)) is None:
            raise Invalid(f"{self.limits.api.title} knows no project {project}", "project")
        for name, prop in self.properties.items():
            if prop.api and resource.properties[name] is not None and prop.api not in now:
                raise Invalid(f"this cloud's {self.limits.api.title} has no quota {name}", name)

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        is_own = not resource.context.offline and resource.properties["project"] == resource.cloud.project_id
        return [OWN_QUOTA] if is_own else []

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("quota", self.name, resource.properties["project"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """The limits stay as they are, and the resource that takes them over learns what to put back."""
        self._inherited(resource).update(resource.data["earlier"])

    def _inherited(self, resource: Resource) -> Body:
        return resource.context.shared(("earlier limits", self.name, resource.properties["project"]), dict)

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [location(str(self.service), self.limits.url(resource.id))]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(self.limits, resource.id)] if resource.record.id else []

    def look(self, resource: Resource) -> Body | None:
        return resource.cache.get(self.limits, resource.id)

    def find(self, resource: Resource) -> list[Body]:
        project = resource.properties["project"]
        now = resource.cache.fetch(self.limits, project) or {}
        return [{"id": project}] if self._given(resource.properties).items() <= now.items() else []

    def read(self, resource: Resource) -> Properties:
        given = self._given(resource.properties)
        return {name: resource.body.get(str(prop.api)) for name, prop in self.properties.items() if prop.api in given}

    def reserve(self, resource: Resource) -> None:
        now = resource.cache.fetch(self.limits, resource.properties["project"]) or {}
        found = {name: now.get(name) for name in self._given(resource.properties)}
        resource.data["earlier"] = found | self._inherited(resource) | resource.data.get("earlier", {})

    def create(self, resource: Resource) -> Body:
        project = resource.properties["project"]
        self.limits.write(resource.cloud, project, self._given(resource.properties), force=resource.undoing)
        return {"id": project}

    def finish_create(self, resource: Resource) -> None:
        given = self._given(resource.properties)
        if dropped := self._to_put_back(resource, resource.data["earlier"].keys() - given.keys()):
            self.limits.write(resource.cloud, resource.id, dropped, force=True)
        resource.data["earlier"] = {name: resource.data["earlier"][name] for name in given}
        resource.refresh()

    def update(self, resource: Resource) -> None:
        self.reserve(resource)
        resource.save()
        changed = {self.properties[name].api for name in resource.changed}
        if limits := {name: limit for name, limit in self._given(resource.properties).items() if name in changed}:
            self.limits.write(resource.cloud, resource.id, limits, force=resource.undoing)
        self.finish_create(resource)

    def _to_put_back(self, resource: Resource, names: Iterable[str]) -> Body:
        """None stands for the cloud's default."""
        limits: dict[str, Any] = {name: resource.data["earlier"][name] for name in names}
        defaults = self.limits.read_defaults(resource.cloud, resource.id) if None in limits.values() else {}
        return {name: defaults.get(name) if limit is None else limit for name, limit in limits.items()}

    def delete(self, resource: Resource) -> None:
        """A reset lets the project follow the defaults when they change, but would also undo what others have set."""
        if (now := resource.refresh()) is None:
            return
        back = self._to_put_back(resource, resource.data["earlier"])
        if now | back == self.limits.read_defaults(resource.cloud, resource.id):
            resource.cloud.service(self.limits.api).delete(self.limits.url(resource.id))
        else:
            self.limits.write(resource.cloud, resource.id, back, force=True)

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        return str(resource.properties["project"])

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["earlier"] = dict.fromkeys(self._given(resource.properties))

    def as_found(self, resource: Resource) -> Properties:
        return {"project": resource.id}


class NovaQuota(_Quota):
    name = "OS::Nova::Quota"
    service = "compute"
    # The limits on injected files left with 2.57.
    limits = _Limits(COMPUTE, "/os-quota-sets", "quota_set", "defaults", can_force=True, version="2.36")
    properties = _table(
        *("cores", "instances", "ram", "key_pairs", "metadata_items", "server_groups", "server_group_members"),
        *("injected_files", "injected_file_content_bytes", "injected_file_path_bytes"),
    ) | dict.fromkeys(
        ("fixed_ips", "floating_ips", "security_groups", "security_group_rules"),
        Prop("integer", refused="Nova no longer limits networking; use OS::Neutron::Quota"),
    )


class NeutronQuota(_Quota):
    name = "OS::Neutron::Quota"
    service = "network"
    extension = "quotas"
    limits = _Limits(NETWORK, "/quotas", "quota", "default", can_force=True)
    properties = _table(
        *("network", "subnet", "subnetpool", "port", "router", "floatingip"),
        *("security_group", "security_group_rule", "rbac_policy"),
    )


class CinderQuota(_Quota):
    name = "OS::Cinder::Quota"
    service = "block-storage"
    limits = _Limits(VOLUME, "/os-quota-sets", "quota_set", "defaults")
    properties = _table("volumes", "gigabytes", "snapshots", "backups", "backup_gigabytes")

    def _too_low(self, resource: Resource, names: Iterable[str]) -> dict[str, str]:
        """Nothing makes Cinder take a limit that is below what the project uses."""
        wanted = resource.data.get("earlier", {}) | self._given(resource.properties)
        project = resource.properties["project"]
        asked = {name: wanted[name] for name in names if isinstance(wanted.get(name), int) and wanted[name] >= 0}
        if not (asked and isinstance(project, str)) or resource.context.offline:
            return {}
        report = resource.cloud.volume.get(self.limits.url(project), params={"usage": "true"})["quota_set"]
        used = {name: report[name]["in_use"] + report[name]["reserved"] for name in asked}
        return {
            name: f"Cinder takes no limit on {name} below the {used[name]} that the project uses. Free some first"
            for name, limit in asked.items()
            if limit < used[name]
        }

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        return Effect(impossible=self._too_low(resource, resource.changed)) if effect.action == "update" else effect

    def vet(self, resource: Resource) -> None:
        super().vet(resource)
        if resource.record.id is None and resource.cloud.has("block-storage"):
            for name, reason in self._too_low(resource, self._given(resource.properties)).items():
                raise Invalid(reason, name)


class OctaviaQuota(_Quota):
    name = "OS::Octavia::Quota"
    service = "load-balancer"
    limits = _Limits(LOAD_BALANCER, "/lbaas/quotas", "quota", "default")
    properties = _table("listener", "pool", "member", loadbalancer="load_balancer", healthmonitor="health_monitor")
