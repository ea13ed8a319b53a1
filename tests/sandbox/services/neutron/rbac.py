"""Grants of an object to another project, which can then fetch it by its id."""

import re

from ...cloud import Row, shown
from ...web import Refusal, Request
from .api import COLLECTIONS, Collection

FLAGS = {"access_as_shared": "shared", "access_as_external": "router:external"}


class Grants(Collection):
    singular = "rbac_policy"
    defaults = {"object_type": "", "object_id": "", "action": "", "target_tenant": ""}
    required = tuple(defaults)
    create_only = ("object_type", "object_id", "action")
    indexed_fields = ("object_id",)
    extensions = ("rbac-policies", "rbac-security-groups", "rbac-subnetpool")
    quota = 10
    missing = "RBAC policy of type rbac_policy with ID {id} not found"

    def build(self, request: Request, row: Row, given: Row) -> None:
        if "description" in given:
            raise Refusal(400, "Unrecognized attribute(s) 'description'", "HTTPBadRequest")
        self._check_new(request, row)
        self._apply(request, row, granted=True)

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        self._check_new(request, row | changes)
        self._apply(request, row, granted=False)
        self._apply(request, row | changes, granted=True)

    def release(self, request: Request, row: Row) -> None:
        self._apply(request, row, granted=False)

    def view(self, request: Request, row: Row) -> Row:
        return {name: value for name, value in shown(row).items() if name in (*self.required, "id", "project_id")}

    def _check_new(self, request: Request, row: Row) -> None:
        if not re.fullmatch(r"\*|[0-9a-f]{32}", row["target_tenant"].replace("-", "").lower()):
            problem = f"'{row['target_tenant']}' is not a valid target project ID; expected a UUID or '*'"
            raise Refusal(400, f"Invalid input for operation: {problem}.", "InvalidInput")
        if row["target_tenant"] == "*" and row["action"] == "access_as_shared" and not request.caller.admin:
            raise Refusal(403, "rule:create_rbac_policy:target_tenant is disallowed by policy", "PolicyNotAuthorized")
        for other in request.cloud[self].find("object_id", row["object_id"]):
            if other["id"] != row["id"] and all(other[name] == row[name] for name in self.required):
                raise Refusal(409, "An RBAC policy already exists with those values.", "DuplicateRbacPolicy")

    def _apply(self, request: Request, row: Row, granted: bool) -> None:
        kind = COLLECTIONS[row["object_type"].removeprefix("qos_")]
        target = kind.get(request, row["object_id"]) if granted else request.cloud[kind].get(row["object_id"])
        if target is None:
            return
        projects = [each for each in target.get("_granted", ()) if each != row["target_tenant"]]
        changes: Row = {"_granted": projects + [row["target_tenant"]] * granted}
        if row["target_tenant"] == "*":
            changes[FLAGS[row["action"]]] = granted
        elif row["action"] == "access_as_external" and not kind.public(target):
            changes |= {"router:external": bool(changes["_granted"]), "_by_grant_only": bool(changes["_granted"])}
        request.cloud[kind].update(target, changes)


GRANTS = Grants()
