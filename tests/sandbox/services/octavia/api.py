"""Octavia's generic half: each change makes the load balancer PENDING for one transition, and it takes no other."""

import copy

from ...cloud import Cloud, Kind, Row, new_id, shown
from ...web import Refusal, Reply, Request, Service

NOT_FILTERS = {"fields", "limit", "marker"}


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None})


octavia = Service("octavia", "load-balancer", _error, prefix=r"/v2(?:\.0)?/lbaas")


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Validation failure: {reason}")


def ids(rows: list[Row]) -> list[Row]:
    return [{"id": row["id"]} for row in rows]


class Part(Kind):
    """Gets its routes by being instantiated. Each row has `_balancer`, the row of its load balancer, and `_parent`."""

    singular: str
    plural: str
    title: str
    defaults: Row
    """What a create may set, and its value otherwise."""
    required: tuple[str, ...] = ()
    create_only: tuple[str, ...] = ()
    resting = "OFFLINE"

    def __init__(self, parent: "Part | None" = None, *, nested: bool = False) -> None:
        """A nested part's path holds its parent's id."""
        super().__init__("project_id", "_parent")
        self.defaults = {"admin_state_up": True, "tags": [], **self.defaults}
        self.parent = parent
        self.children: list[Part] = []
        if parent:
            parent.children.append(self)
        above = f"/{parent.plural}/{{}}" if parent and nested else "()"
        octavia.route("GET", f"{above}/{self.plural}")(self._list)
        octavia.route("POST", f"{above}/{self.plural}")(self._post)
        octavia.route("GET PUT DELETE", f"{above}/{self.plural}/{{}}")(self._member)

    def parent_of(self, request: Request, row: Row) -> Row:
        """Of a row that is not yet stored, and has no parent in its path."""
        raise NotImplementedError

    def check(self, request: Request, row: Row) -> None:
        """Checks and completes a row as a create or an update would leave it."""

    def created(self, request: Request, row: Row) -> None:
        """Does what comes with a stored row."""

    def changed(self, cloud: Cloud, row: Row, changes: Row) -> None:
        """Does what comes with an update."""

    def check_delete(self, request: Request, row: Row) -> None:
        """May refuse."""

    def removed(self, cloud: Cloud, row: Row) -> None:
        """Does what comes with a deletion."""

    def view(self, cloud: Cloud, row: Row) -> Row:
        return shown(row)

    def get(self, request: Request, key: object) -> Row:
        row = request.cloud[self].get(key)
        if not row:
            raise Refusal(404, f"{self.title} {key} not found.")
        if not request.caller.owns(row):
            raise Refusal(403, "Policy does not allow this request to be performed.")
        return row

    def below(self, cloud: Cloud, parent_id: str) -> list[Row]:
        return cloud[self].find("_parent", parent_id)

    def siblings(self, cloud: Cloud, row: Row) -> list[Row]:
        return [other for other in self.below(cloud, row["_parent"]) if other["id"] != row["id"]]

    def remove(self, cloud: Cloud, row: Row) -> None:
        for kind in self.children:
            for child in kind.below(cloud, row["id"]):
                kind.remove(cloud, child)
        cloud[self].remove(row)
        self.removed(cloud, row)

    def _given(self, request: Request, allowed: set[str]) -> Row:
        given = request.body(self.singular)
        if unknown := given.keys() - allowed:
            raise Refusal(400, f"Unknown attribute for argument {self.singular}: {', '.join(sorted(unknown))}")
        return given

    def _list(self, request: Request, parent_id: str) -> Reply:
        cloud = request.cloud
        if parent_id and self.parent:
            rows = self.below(cloud, self.parent.get(request, parent_id)["id"])
        else:
            rows = (
                list(cloud[self]) if request.caller.admin else cloud[self].find("project_id", request.caller.project_id)
            )
        for name in request.query.keys() - NOT_FILTERS:
            if name not in {*self.defaults, "id", "project_id"}:
                raise Refusal(400, "Filter name or value is invalid.")
            if name == "tags":
                rows = [row for row in rows if set(request.param(name).split(",")) <= set(row["tags"])]
            else:
                rows = [row for row in rows if str(row.get(name)) == request.param(name)]
        return request.listing(self.plural, rows, lambda row: self.view(cloud, row))

    def _post(self, request: Request, parent_id: str) -> Reply:
        given = self._given(request, {*self.defaults, "project_id"})
        for name in self.required:
            if given.get(name) is None:
                raise Refusal(400, f"Invalid input for field/attribute {name}. Value: 'None'. Mandatory field missing.")
        row: Row = copy.deepcopy(self.defaults) | given | {"id": new_id(), "operating_status": "OFFLINE"}
        row |= {"created_at": request.cloud.stamp()[:-1], "updated_at": None}
        if self.parent:
            parent = self.parent.get(request, parent_id) if parent_id else self.parent_of(request, row)
            row |= {"_parent": parent["id"], "_balancer": parent["_balancer"], "project_id": parent["project_id"]}
            _require(row, "ACTIVE")
        else:
            row |= {
                "_parent": None,
                "_balancer": row,
                "project_id": given.get("project_id") or request.caller.project_id,
            }
        row["tenant_id"] = row["project_id"]
        self.check(request, row)
        self.created(request, request.cloud[self].add(row))
        self._begin(request.cloud, row, "PENDING_CREATE", {})
        return Reply(201, {self.singular: self.view(request.cloud, row)})

    def _member(self, request: Request, parent_id: str, key: str) -> Reply:
        row = self.get(request, key)
        if parent_id and parent_id != row["_parent"]:
            raise Refusal(404, f"{self.title} {key} not found.")
        if request.method == "DELETE":
            self.check_delete(request, row)
            _require(row, "ACTIVE", *(() if self.parent else ("ERROR",)))
            self._begin(request.cloud, row, "PENDING_DELETE", {})
            return Reply(204)
        if request.method == "PUT":
            given = self._given(request, self.defaults.keys() - set(self.create_only))
            _require(row, "ACTIVE")
            after = self.merged(row, given)
            self.check(request, after)
            changes = {name: after[name] for name in self.defaults if name in given or after[name] != row[name]}
            self._begin(request.cloud, row, "PENDING_UPDATE", changes)
        return Reply(200, {self.singular: self.view(request.cloud, row)})

    def merged(self, row: Row, given: Row) -> Row:
        return row | given

    def _begin(self, cloud: Cloud, row: Row, status: str, changes: Row) -> None:
        balancer = row["_balancer"]
        balancer["provisioning_status"] = "PENDING_UPDATE"
        row["provisioning_status"] = status

        def finish() -> None:
            balancer["provisioning_status"] = row["provisioning_status"] = "ACTIVE"
            row.update(changes, updated_at=cloud.stamp()[:-1], operating_status=self.resting)
            if status == "PENDING_DELETE":
                self.remove(cloud, row)
            elif changes:
                self.changed(cloud, row, changes)

        cloud.later(finish)


def _require(row: Row, *statuses: str) -> None:
    """Of the row's load balancer."""
    balancer = row["_balancer"]
    if (status := balancer["provisioning_status"]) in statuses:
        return
    if row is balancer:
        raise Refusal(409, f"Invalid state {status} of loadbalancer resource {row['id']}")
    raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")


@octavia.route("GET", "", public=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['octavia']}/v2"}]
    return Reply(200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})
