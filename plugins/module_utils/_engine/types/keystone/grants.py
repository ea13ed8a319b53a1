"""A grant is a role that a user or a group has on a project or a domain. Three types can declare the same one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from ...cloud.catalog import IDENTITY
from ...cloud.client import Cloud
from ...cloud.endpoint import Body
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...state.records import Record
from ...values import is_known, reveal

ACTORS = {"OS::Keystone::User": "user", "OS::Keystone::Group": "group"}
ASSIGNMENTS = {f"{type}RoleAssignment": actor for type, actor in ACTORS.items()}


class Grant(NamedTuple):
    """It is its own link."""

    word: str
    scope: str
    target: str
    actor: str
    actor_id: str
    role: str

    @property
    def path(self) -> str:
        steps = f"{self.scope}s", self.target, f"{self.actor}s", self.actor_id, "roles", self.role
        return "".join(f"/{quote(step, safe='')}" for step in steps)

    @property
    def item(self) -> Body:
        return {"role": self.role, "project": None, "domain": None, self.scope: self.target}


def grants(actor: str, id: Any, *lists: Any) -> set[Grant]:
    """Those that are known, of some values of `roles`."""
    items = (item for roles in lists if isinstance(roles, list) for item in roles if is_known([id, item]))
    scoped = ((item, "project" if item.get("project") else "domain") for item in items) if id else ()
    return {Grant("role", scope, item[scope], actor, id, item["role"]) for item, scope in scoped}


def items_of(some: Iterable[Grant]) -> list[Body]:
    return [grant.item for grant in sorted(some)]


ROLES = Prop(
    "list",
    "update",
    default=[],
    api="",
    item=Prop(
        "map",
        fields={
            "role": Prop(required=True, lookup="role"),
            "project": Prop(lookup="project"),
            "domain": Prop(lookup="domain"),
        },
    ),
    canonical=lambda roles: list(grants("anyone", "anyone", roles)),
    unordered=True,
    detaches=True,
)


def check_roles(properties: Properties) -> Properties:
    roles = reveal(properties["roles"])
    for index, item in enumerate(roles if isinstance(roles, list) else ()):
        scopes = [item["project"], item["domain"]] if isinstance(item, dict) else []
        if scopes and scopes.count(None) != 1 and (is_known(scopes) or not any(scopes)):
            raise Invalid(f"property roles[{index}] needs either project or domain, and not both", "roles")
    return properties


@dataclass(frozen=True)
class RolesOf:
    """What users or groups were given themselves, as `{"roles": [...]}`."""

    actor: str

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {}

    def read_one(self, cloud: Cloud, id: str) -> Body:
        found = cloud.service(IDENTITY).list("/role_assignments", "role_assignments", params={f"{self.actor}.id": id})
        direct = (each for each in found if "OS-INHERIT:inherited_to" not in each["scope"])
        scoped = ((each, scope) for each in direct for scope in ("project", "domain") if scope in each["scope"])
        return {"roles": [{"role": each["role"]["id"], scope: each["scope"][scope]["id"]} for each, scope in scoped]}


def in_cloud(resource: Resource, actor: str, id: str, fresh: bool = False) -> set[Grant]:
    read = resource.cache.fetch if fresh else resource.cache.get
    return grants(actor, id, (read(RolesOf(actor), id) or {}).get("roles"))


def of_record(record: Record) -> set[Grant]:
    """Those that the stack made, or may have made, for the record."""
    given = reveal(record.properties)
    if actor := ASSIGNMENTS.get(record.type):
        return grants(actor, given[actor], record.data.get("grants"))
    if actor := ACTORS.get(record.type):
        return grants(actor, record.id, given["roles"], *(reveal(each["roles"]) for each in record.attempted))
    return set()


def of_other_records(resource: Resource) -> set[Grant]:
    others = (each for each in resource.index.records() if each.key != resource.record.key and not each.external)
    return {grant for record in others for grant in of_record(record)}


def apply_grants(resource: Resource, coming: set[Grant], going: set[Grant]) -> None:
    api = resource.cloud.service(IDENTITY)
    for grant in sorted(coming):
        api.put(grant.path)
    for grant in sorted(going):
        api.delete(grant.path)
    for grant in coming | going:
        resource.cache.forget(RolesOf(grant.actor), grant.actor_id)
