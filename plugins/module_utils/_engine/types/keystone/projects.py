"""Projects, and the domains that hold them."""

from __future__ import annotations

from dataclasses import replace

from ...cloud.call_errors import CloudError, Conflict
from ...cloud.kinds import SECURITY_GROUPS
from ...errors import HearthError
from ...model.resource import Resource
from ...model.schema import TAGS, Invalid, Prop, Properties
from .keystone_type import DESCRIPTION, DOMAIN, ENABLED, UniquelyNamed, directory, name_up_to


class KeystoneDomain(UniquelyNamed):
    name = "OS::Keystone::Domain"
    kind = "domain"
    endpoint = directory("domain")
    holds_data = True
    properties = {"name": name_up_to(64), "description": DESCRIPTION, "enabled": ENABLED}
    contents = tuple((directory(kind), "domain_id") for kind in ("project", "user", "user_group", "role"))

    def before_delete(self, resource: Resource) -> None:
        """Keystone deletes only a domain that is disabled."""
        self.put(resource, {"enabled": False})


class KeystoneProject(UniquelyNamed):
    name = "OS::Keystone::Project"
    kind = "project"
    endpoint = directory("project")
    holds_data = True
    properties = {
        "name": name_up_to(64),
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "parent": Prop(lookup="project", api="parent_id"),
        "tags": replace(TAGS, api=None, canonical=lambda tags: list(set(tags))),
    }
    attributes = ("domain_id", "enabled", "is_domain", "name", "parent_id")
    contents = ((endpoint, "parent_id"),)

    def as_found(self, resource: Resource) -> Properties:
        found = super().as_found(resource)
        is_top = found["parent"] == found["domain"] != resource.properties["parent"]
        return found | {"parent": None} if is_top else found

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if resource.body.get("is_domain"):
            raise Invalid("it is a domain. Import it as an OS::Keystone::Domain")
        super().vet_import(resource, from_stack)

    def before_delete(self, resource: Resource) -> None:
        """Neutron makes a security group for each project, and never hears of the project's end."""
        cloud = resource.cloud
        if not cloud.has("network"):
            return
        try:
            for group in SECURITY_GROUPS.search(cloud, project_id=resource.id, name="default"):
                cloud.network.delete(SECURITY_GROUPS.url(group["id"]))
        except Conflict:
            raise HearthError(
                "ports of the project still use its default security group. Delete its servers and ports first"
            ) from None
        except CloudError as error:
            # The cloud has no security groups, or the user has rights only in Keystone.
            if error.status not in (403, 404):
                raise
