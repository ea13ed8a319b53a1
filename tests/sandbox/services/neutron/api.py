"""Neutron's generic half. A subclass of `Collection` gets its routes, filters, tags and quota by being instantiated."""

import copy
import re
from collections.abc import Callable, Hashable
from typing import Any

from ...cloud import Cloud, Index, Kind, Row, new_id, shown
from ...quotas import Quotas
from ...web import TAG_FILTERS, Caller, Refusal, Reply, Request, Service

QUOTAS = Quotas("neutron")
COLLECTIONS: dict[str, "Collection"] = {}
EXTENSIONS = {
    *("empty-string-filtering", "filter-validation", "pagination", "project-id", "quota_details", "quotas", "sorting"),
    *("revision-if-match", "standard-attr-description", "standard-attr-revisions", "standard-attr-tag"),
    "standard-attr-timestamp",
}
NOT_FILTERS = {"fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir"}
STANDARD = {"id", "project_id", "tenant_id", "description", "tags", "created_at", "updated_at", "revision_number"}


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, {"NeutronError": {"type": refusal.kind, "message": refusal.message, "detail": ""}})


neutron = Service("neutron", "network", _error, prefix=r"/v2\.0")


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def malformed(field: str, reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for {field}. Reason: {reason}.", "HTTPBadRequest")


def forbidden(action: str, *fields: str) -> Refusal:
    """Each field is a part of the one before."""
    rules = ""
    for name in reversed([action, *(f"{action}:{field}" for field in fields)]):
        rules = f"(rule:{name} and {rules})" if rules else f"rule:{name}"
    return Refusal(403, f"{rules} is disallowed by policy", "PolicyNotAuthorized")


class Collection(Kind):
    singular: str
    defaults: Row
    """What a create may set, and its value otherwise."""
    computed: Row = {}
    """What only the cloud sets."""
    required: tuple[str, ...] = ()
    create_only: tuple[str, ...] = ()
    admin_only: tuple[str, ...] = ()
    indexed: dict[str, Index] = {}
    """By the name of a filter, which then needs no scan."""
    indexed_fields: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    quota = -1
    first_revision = 1
    missing = "{title} {id} could not be found."

    def __init__(self) -> None:
        seen = {"public": lambda row: (self.public(row),), "host": lambda row: (row.get("_host"),)}
        super().__init__("project_id", *self.indexed_fields, **seen, **self.indexed)
        self.defaults = {"description": "", **self.defaults}
        self.plural = re.sub("y$", "ie", self.singular) + "s"
        self.title = self.singular.title().replace("_", "")
        self.delete_guards: list[Callable[[Cloud, Row], None]] = []
        """Other collections add functions that refuse the deletion of what they use."""
        self.after_write: list[Callable[[Request, Row], None]] = []
        """And functions that follow a create or an update."""
        COLLECTIONS[self.singular] = self
        QUOTAS.defaults[self.singular] = self.quota
        EXTENSIONS.update(self.extensions)
        path = f"/{self.path()}"
        neutron.route("GET", path)(self._list)
        neutron.route("POST", path)(self._post)
        neutron.route("GET PUT DELETE", path + "/{}")(self._member)
        neutron.route("GET PUT POST DELETE", path + "/{}/tags(?:/{})?")(self._tags)

    def path(self) -> str:
        return self.plural.replace("_", "-")

    def public(self, row: Row) -> bool:
        """Whether other projects see the row."""
        return bool(row.get("shared"))

    def build(self, request: Request, row: Row, given: Row) -> None:
        """Checks and completes a row that is not yet stored."""

    def created(self, request: Request, row: Row) -> None:
        """Makes what comes with a stored row."""

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        """Checks and completes the changes to a row."""

    def release(self, request: Request, row: Row) -> None:
        """Refuses the deletion of a row, or removes what goes with it."""

    def view(self, request: Request, row: Row) -> Row:
        return shown(row)

    def matches(self, row: Row, name: str, values: list[str]) -> bool:
        value = row.get(name)
        if isinstance(value, bool):
            return str(value).lower() in map(str.lower, values)
        return any(str(each) in values for each in (value if isinstance(value, list) else [value]))

    def get(self, request: Request, key: object) -> Row:
        row = request.cloud[self].get(key)
        if not row or not self._visible(request.caller, row):
            raise Refusal(404, self.missing.format(title=self.title, id=key), f"{self.title}NotFound")
        return row

    def add(self, request: Request, given: Row) -> Row:
        """Creates a row, past the checks of attribute names and quota: also for the cloud's own use."""
        owner, now = (
            given.get("project_id") or given.get("tenant_id") or request.caller.project_id,
            request.cloud.stamp(),
        )
        row = copy.deepcopy(self.defaults | self.computed | given)
        row |= {"id": new_id(), "project_id": owner, "tenant_id": owner, "tags": [], "created_at": now}
        row |= {"updated_at": now, "revision_number": self.first_revision}
        self.build(request, row, given)
        self.created(request, request.cloud[self].add(row))
        for follow in self.after_write:
            follow(request, row)
        return row

    def save(self, cloud: Cloud, row: Row, changes: Row) -> None:
        cloud[self].update(row, changes | {"updated_at": cloud.stamp(), "revision_number": row["revision_number"] + 1})

    def remove(self, request: Request, row: Row) -> None:
        for guard in self.delete_guards:
            guard(request.cloud, row)
        self.release(request, row)
        request.cloud[self].remove(row)

    def check_quota(self, cloud: Cloud, project_id: str, more: int = 1) -> None:
        if QUOTAS.exceeded(cloud, project_id, **{self.singular: cloud[self].count("project_id", project_id) + more}):
            raise Refusal(409, f"Quota exceeded for resources: ['{self.singular}'].", "OverQuota")

    def _visible(self, caller: Caller, row: Row) -> bool:
        return caller.owns(row) or self.public(row) or caller.project_id in (row.get("_host"), *row.get("_granted", ()))

    def _check(self, request: Request, action: str, given: Row) -> None:
        if unknown := given.keys() - self.defaults.keys() - self.computed.keys() - STANDARD:
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(sorted(unknown))}'", "HTTPBadRequest")
        for name, value in given.items():
            if action == "update" and (name not in self.defaults or name in self.create_only):
                raise Refusal(400, f"Cannot update read-only attribute {name}", "HTTPBadRequest")
            if name not in self.defaults and name not in ("project_id", "tenant_id", "tags"):
                raise Refusal(400, f"Attribute '{name}' not allowed in POST", "HTTPBadRequest")
            default = self.defaults.get(name)
            given[name] = _converted(name, value, default)
            if name in self.admin_only and given[name] != default and not request.caller.admin:
                raise forbidden(f"{action}_{self.singular}", name)

    def _post(self, request: Request) -> Reply:
        bulk = isinstance(request.json, dict) and self.plural in request.json
        bodies = request.json[self.plural] if bulk else [request.body(self.singular)]
        if not bodies:
            raise Refusal(400, "Resources required", "HTTPBadRequest")
        bodies = [body.get(self.singular, body) for body in bodies]
        for given in bodies:
            self._check(request, "create", given)
            if "tags" in given and self.singular != "port":  # a port's are dropped
                raise Refusal(400, "Attribute 'tags' not allowed in POST", "HTTPBadRequest")
            for name in self.required:
                if name not in given:
                    reason = f"Failed to parse request. Required attribute '{name}' not specified"
                    raise Refusal(400, reason, "HTTPBadRequest")
            owner = given.get("project_id") or given.get("tenant_id") or request.caller.project_id
            if not request.caller.owns({"project_id": owner}) or "member" not in request.caller.roles:
                raise forbidden(f"create_{self.singular}")
        self.check_quota(request.cloud, owner, len(bodies))
        rows: list[Row] = []
        try:
            rows.extend(self.add(request, given) for given in bodies)
        except Refusal:
            for row in rows:
                self.remove(request, row)
            raise
        views = [self.view(request, row) for row in rows]
        return Reply(201, {self.plural: views} if bulk else {self.singular: views[0]})

    def _member(self, request: Request, key: str) -> Reply:
        row = self.get(request, key)
        if request.method == "GET":
            return Reply(200, {self.singular: self._fields(request, row)})
        if not request.caller.owns(row):
            raise forbidden(f"{'update' if request.method == 'PUT' else 'delete'}_{self.singular}")
        expected = request.headers.get("if-match", "").removeprefix("revision_number=")
        if expected and expected != str(row["revision_number"]):
            reason = f"Constrained to {expected}, but current revision is {row['revision_number']}"
            raise Refusal(412, reason, "RevisionNumberConstraintFailed")
        if request.method == "DELETE":
            self.remove(request, row)
            return Reply(204)
        changes = request.body(self.singular)
        self._check(request, "update", changes)
        self.revise(request, row, changes)
        if any(row.get(name) != value for name, value in changes.items()):
            self.save(request.cloud, row, changes)
        for follow in self.after_write:
            follow(request, row)
        return Reply(200, {self.singular: self.view(request, row)})

    def _fields(self, request: Request, row: Row) -> Row:
        view, fields = self.view(request, row), request.query.get("fields")
        return {name: view[name] for name in fields if name in view} if fields else view

    def _list(self, request: Request) -> Reply:
        filters = {name: values for name, values in request.query.items() if name not in NOT_FILTERS}
        known = self.defaults.keys() | self.computed.keys() | STANDARD | TAG_FILTERS.keys() | {"changed_since"}
        if unknown := filters.keys() - known:
            raise Refusal(400, f"{sorted(unknown)} is invalid attribute for filtering", "HTTPBadRequest")
        rows = [row for row in self._candidates(request, filters) if self._visible(request.caller, row)]
        for name, values in filters.items():
            if name in TAG_FILTERS:
                rows = [row for row in rows if TAG_FILTERS[name](set(",".join(values).split(",")), set(row["tags"]))]
            elif name == "changed_since":
                rows = [row for row in rows if row["updated_at"] >= values[0]]
            elif name != "id":
                rows = [row for row in rows if self.matches(row, name, values)]
        key = request.param("sort_key", "id")
        rows.sort(key=lambda row: (row.get(key) or "", row["id"]), reverse=request.param("sort_dir") == "desc")
        return request.listing(self.plural, rows, lambda row: self._fields(request, row))

    def _candidates(self, request: Request, filters: dict[str, list[str]]) -> list[Row]:
        table = request.cloud[self]
        if "id" in filters:
            return [row for key in set(filters["id"]) if (row := table.get(key))]
        choices: list[list[tuple[str, Hashable]]]
        choices = [[(name, value) for value in values] for name, values in filters.items() if name in self.indexes]
        if request.caller.admin and not choices:
            return list(table)
        if not request.caller.admin:
            project = request.caller.project_id
            choices.append([("project_id", project), ("host", project), ("public", True)])
        narrowest = min(choices, key=lambda entries: sum(table.count(*entry) for entry in entries))
        return list({row["id"]: row for entry in narrowest for row in table.find(*entry)}.values())

    def _tags(self, request: Request, key: str, tag: str | None) -> Reply:
        row = self.get(request, key)
        if tag and request.method in ("GET", "DELETE") and tag not in row["tags"]:
            raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
        if request.method == "GET":
            return Reply(204) if tag else Reply(200, {"tags": row["tags"]})
        if not request.caller.owns(row):
            raise forbidden(f"update_{self.plural}_tags")
        if request.method == "DELETE":
            self.save(request.cloud, row, {"tags": [each for each in row["tags"] if tag and each != tag]})
            return Reply(204)
        tags = [tag] if tag else request.json["tags"]
        for each in tags:
            _converted("tags", each, "")
        kept = row["tags"] if tag or request.method == "POST" else []
        self.save(request.cloud, row, {"tags": sorted({*kept, *tags})})
        return Reply(201) if tag else Reply(200, {"tags": row["tags"]})


def _converted(name: str, value: Any, default: object) -> Any:
    """Checks a value against the type of its default."""
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false", "1", "0"):
            raise invalid(f"'{value}' cannot be converted to boolean")
        return str(value).lower() in ("true", "1")
    if isinstance(default, str):
        if not isinstance(value, str):
            raise malformed(name, f"'{value}' is not a valid string")
        if len(value) > 255:
            raise malformed(name, f"'{value}' exceeds maximum length of 255")
        if name == "name" and (not value.isprintable() or value != value.strip()):
            raise malformed(name, f"'{value}' is not a valid string")
    if isinstance(default, list):
        if value is not None and not isinstance(value, list):
            raise malformed(name, f"'{value}' is not a list")
        return value or []
    return value


@neutron.route("GET", "", public=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['neutron']}/v2.0/"}]
    return Reply(200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})


@neutron.route("GET", "/extensions(?:/{})?")
def extensions(request: Request, alias: str | None) -> Reply:
    found = {each: {"alias": each, "name": each, "description": "", "links": []} for each in sorted(EXTENSIONS)}
    if alias and alias not in found:
        raise Refusal(404, f"Extension with alias {alias} does not exist", "HTTPNotFound")
    return Reply(200, {"extension": found[alias]} if alias else {"extensions": list(found.values())})


@neutron.route("GET", r"/quotas/{}(/details(?:\.json)?)?")
def show_quota(request: Request, project_id: str, details: str | None) -> Reply:
    if not request.caller.owns({"project_id": project_id}):
        raise Refusal(403, "Only admin is authorized to access quotas for another tenant", "AdminRequired")
    limits = QUOTAS.limits(request.cloud, project_id)
    used = {name: request.cloud[kind].count("project_id", project_id) for name, kind in COLLECTIONS.items()}
    usage = {name: {"limit": limit, "used": used.get(name, 0), "reserved": 0} for name, limit in limits.items()}
    return Reply(200, {"quota": usage if details else limits})


@neutron.route("PUT", "/quotas/{}")
def set_quota(request: Request, project_id: str) -> Reply:
    request.require_admin("update_quota")
    used = {name: request.cloud[kind].count("project_id", project_id) for name, kind in COLLECTIONS.items()}
    QUOTAS.check_use(request.body("quota"), used)
    return Reply(200, {"quota": QUOTAS.set(request.cloud, project_id, request.body("quota"))})
