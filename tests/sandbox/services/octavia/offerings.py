"""Flavors and availability zones, with their profiles. They belong to no project, and change at once."""

from ...cloud import Kind, Row, new_id
from ...web import Refusal, Reply, Request
from .api import NOT_FILTERS, octavia


class Offering(Kind):
    def __init__(self, singular: str, title: str, defaults: Row, *required: str, key: str = "id") -> None:
        super().__init__("name")
        self.singular, self.title, self.key = singular, title, key
        self.defaults, self.required = defaults, ("name", *required)
        self.is_profile = "provider_name" in required
        self.users: tuple[Kind, str] = (self, "")
        """What names one of these, and in which field."""
        path = f"/{singular.replace('_', '')}s"
        octavia.route("GET POST", path)(self._collection)
        octavia.route("GET PUT DELETE", path + "/{}")(self._member)

    def _view(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name != "id" or self.key == "id"}

    def _authorize(self, request: Request) -> None:
        if not request.caller.admin and (self.is_profile or request.method != "GET"):
            raise Refusal(403, "Policy does not allow this request to be performed.")

    def _collection(self, request: Request) -> Reply:
        self._authorize(request)
        table = request.cloud[self]
        if request.method == "GET":
            filters = request.query.keys() - NOT_FILTERS
            rows = [row for row in table if all(row[name] == request.param(name) for name in filters)]
            reply = request.listing(f"{self.singular}s", rows, self._view)
            if self.is_profile:
                reply.body[f"{self.singular}_links"] = reply.body.pop(f"{self.singular}s_links", [])
            return reply
        row = self.defaults | self._given(request, *self.defaults, *self.required)
        for name in self.required:
            if name not in row:
                raise Refusal(400, f"Invalid input for field/attribute {name}. Value: 'None'. Mandatory field missing.")
        if not self.is_profile and table.first("name", row["name"]):
            raise Refusal(409, f"A {self.title.lower()} of {row['name']} already exists.")
        return Reply(201, {self.singular: self._view(table.add(row | {"id": row.get(self.key) or new_id()}))})

    def _given(self, request: Request, *allowed: str) -> Row:
        given = request.body(self.singular)
        if unknown := given.keys() - allowed:
            raise Refusal(400, f"Unknown attribute for argument {self.singular}: {', '.join(sorted(unknown))}")
        return given

    def _member(self, request: Request, key: str) -> Reply:
        self._authorize(request)
        table, (users, field) = request.cloud[self], self.users
        if not (row := table.get(key)):
            raise Refusal(404, f"{self.title} {key} not found.")
        changes: Row = {}
        if request.method == "PUT":
            changeable = self.required if self.is_profile else (*self.defaults, *{"name"} - {self.key})
            changes = self._given(request, *changeable)
        is_fixed = request.method == "DELETE" or (self.is_profile and changes.keys() - {"name"})
        if is_fixed and any(each[field] == key for each in request.cloud[users]):
            raise Refusal(409, f"{self.title} {key} is in use and cannot be modified.")
        if request.method == "DELETE":
            table.remove(row)
            return Reply(204)
        if not self.is_profile and table.first("name", changes.get("name")) not in (None, row):
            raise Refusal(500, "Duplicate entry for key 'uq_flavor_name'")
        table.update(row, changes)
        return Reply(200, {self.singular: self._view(row)})


OFFER = {"description": None, "enabled": True}
FLAVORS = Offering("flavor", "Flavor", OFFER, "flavor_profile_id")
ZONES = Offering("availability_zone", "Availability Zone", OFFER, "availability_zone_profile_id", key="name")
FLAVOR_PROFILES = Offering("flavorprofile", "Flavor profile", {}, "provider_name", "flavor_data")
ZONE_PROFILES = Offering(
    "availability_zone_profile", "Availability Zone Profile", {}, "provider_name", "availability_zone_data"
)
FLAVOR_PROFILES.users, ZONE_PROFILES.users = (FLAVORS, "flavor_profile_id"), (ZONES, "availability_zone_profile_id")
