"""Requests, replies and routing."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlencode

from .cloud import Cloud, Row

TAG_FILTERS: dict[str, Callable[[set[str], set[str]], bool]] = {
    "tags": lambda asked, held: asked <= held,
    "tags-any": lambda asked, held: bool(asked & held),
    "not-tags": lambda asked, held: not asked <= held,
    "not-tags-any": lambda asked, held: not asked & held,
}


@dataclass(frozen=True)
class Caller:
    user_id: str = ""
    project_id: str = ""
    project_name: str = ""
    roles: tuple[str, ...] = ()

    @property
    def admin(self) -> bool:
        return "admin" in self.roles

    def owns(self, row: Row) -> bool:
        return self.admin or row["project_id"] == self.project_id


class Refusal(Exception):
    """An error reply, which each service wraps in its own way. `kind` is Neutron's error type."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind


@dataclass
class Reply:
    status: int
    body: Any = b""
    """Bytes go as they are, anything else as JSON."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    cloud: Cloud
    service: str
    method: str
    path: str
    query: dict[str, list[str]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    """With names in lower case."""
    data: bytes = b""
    caller: Caller = field(default_factory=Caller)
    version: int = 0
    """The minor part of the microversion."""
    id: str = ""

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.data)
        except ValueError:
            raise Refusal(400, "Malformed request body", "MalformedRequestBody") from None

    def body(self, key: str) -> Row:
        found = self.json.get(key) if isinstance(self.json, dict) else None
        if not isinstance(found, dict):
            raise Refusal(400, f"Unable to find '{key}' in request body", "HTTPBadRequest")
        return found

    def param(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]

    def require_admin(self, rule: str) -> None:
        if not self.caller.admin:
            raise Refusal(403, f"Policy doesn't allow {rule} to be performed.", "PolicyNotAuthorized")

    def page(self, rows: list[Row]) -> tuple[list[Row], str | None]:
        """The page that `marker` and `limit` ask for, and the next one's URL. As upstream, a full page has one."""
        limit, longest = self.param("limit", "0"), self.cloud.settings.page_size
        if not limit.isdigit():
            raise Refusal(400, f"Limit must be an integer 0 or greater and not '{limit}'", "BadRequest")
        size, start = min(int(limit) or longest, longest), 0
        if marker := self.param("marker"):
            start = next((place for place, row in enumerate(rows, 1) if row["id"] == marker), 0)
            if not start:
                raise Refusal(404 if self.service == "neutron" else 400, f"marker [{marker}] not found", "NotFound")
        rows = rows[start : start + size]
        if len(rows) < size:
            return rows, None
        query = urlencode(self.query | {"marker": [rows[-1]["id"]]}, doseq=True)
        return rows, f"{self.cloud.urls[self.service]}{self.path}?{query}"

    def listing(self, key: str, rows: list[Row], view: Callable[[Row], Row]) -> Reply:
        rows, following = self.page(rows)
        links = {f"{key}_links": [{"rel": "next", "href": following}]} if following else {}
        return Reply(200, {key: [view(row) for row in rows], **links})


Handler = Callable[..., Reply]
"""Takes the request, then what each `{}` of its route matched."""

SERVICES: dict[str, "Service"] = {}
FIXTURES: list[Callable[[Cloud, Caller], None]] = []


Proceed = Callable[[Request], Reply]
Interceptor = Callable[[Request, Proceed], Reply]
INTERCEPTORS: list[tuple[str, re.Pattern[str], Interceptor]] = []


def intercept(trait: str, calls: str) -> Callable[[Interceptor], Interceptor]:
    """On a cloud with the trait, the function answers the calls whose `SERVICE METHOD PATH` holds the pattern.

    It may raise `Refusal`, and its second argument gives the usual reply. Calls inside the cloud pass it by.
    """

    def register(interceptor: Interceptor) -> Interceptor:
        INTERCEPTORS.append((trait, re.compile(calls), interceptor))
        return interceptor

    return register


def fixture(build: Callable[[Cloud, Caller], None]) -> Callable[[Cloud, Caller], None]:
    """Registers a function that fills a new cloud, as its administrator."""
    FIXTURES.append(build)
    return build


@dataclass
class Service:
    """An API on a port of its own. Making one puts it in the catalog."""

    name: str
    type: str
    error: Callable[[Refusal], Reply]
    endpoint: str = ""
    """The catalog's path, where `{}` is the project's id."""
    prefix: str = ""
    """A regular expression for what stands before each route."""
    microversions: Callable[[Cloud], tuple[int, int, int]] | None = None
    """The major version, and the oldest and newest minor."""
    _routes: dict[str, list[tuple[re.Pattern[str], Handler, bool]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        SERVICES[self.name] = self

    def route(self, methods: str, path: str, *, public: bool = False) -> Callable[[Handler], Handler]:
        """`path` is a regular expression in which `{}` is one segment. A public route has no prefix and no token."""
        pattern = re.compile(("" if public else self.prefix) + path.replace("{}", "([^/]+)") + "/?", re.DOTALL)

        def register(handler: Handler) -> Handler:
            for method in methods.split():
                self._routes.setdefault(method, []).append((pattern, handler, public))
            return handler

        return register

    def answer(self, request: Request) -> Reply:
        proceed: Proceed = self.dispatch
        for trait, calls, interceptor in INTERCEPTORS:
            if request.cloud.has(trait) and calls.search(f"{self.name} {request.method} {request.path}"):
                proceed = partial(_through, interceptor, proceed)
        try:
            reply = proceed(request)
        except Refusal as refusal:
            reply = _unauthorized() if refusal.status == 401 and not refusal.kind else self.error(refusal)
        if self.microversions:
            major = self.microversions(request.cloud)[0]
            reply.headers["OpenStack-API-Version"] = f"{self._version_name} {major}.{request.version}"
        return reply

    def dispatch(self, request: Request) -> Reply:
        for pattern, handler, public in self._routes.get(request.method, ()):
            if match := pattern.fullmatch(request.path):
                if not public and not request.caller.user_id:
                    raise Refusal(401, "")
                self._negotiate(request)
                return handler(request, *match.groups())
        raise Refusal(404, "The resource could not be found.", "HTTPNotFound")

    @property
    def _version_name(self) -> str:
        return "volume" if self.type == "block-storage" else self.type

    def _negotiate(self, request: Request) -> None:
        if not self.microversions:
            return
        major, oldest, newest = self.microversions(request.cloud)
        name, _, asked = request.headers.get("openstack-api-version", "").partition(" ")
        if name != self._version_name:
            asked = request.headers.get("x-openstack-nova-api-version", f"{major}.{oldest}")
        if not (match := re.fullmatch(rf"{major}\.(\d+)|latest", asked)):
            raise Refusal(400, f"API Version String {asked} is of invalid format. Must be of format MajorNum.MinorNum.")
        request.version = int(match[1] or newest)
        if not oldest <= request.version <= newest:
            limits = f"Minimum is {major}.{oldest} and maximum is {major}.{newest}."
            raise Refusal(406, f"Version {asked} is not supported by the API. {limits}")


def _through(interceptor: Interceptor, proceed: Proceed, request: Request) -> Reply:
    return interceptor(request, proceed)


def _unauthorized() -> Reply:
    message = "The request you have made requires authentication."
    return Reply(401, {"error": {"code": 401, "title": "Unauthorized", "message": message}})


def fault(refusal: Refusal) -> Reply:
    """An error as Nova and Cinder wrap it."""
    names = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 413: "overLimit"}
    name = names.get(refusal.status, "computeFault")
    return Reply(refusal.status, {name: {"code": refusal.status, "message": refusal.message}})


def call(cloud: Cloud, caller: Caller, service: str, method: str, path: str, body: Row | None = None) -> Any:
    """A call from inside the cloud, which is neither logged nor faulted. Raises `Refusal`."""
    request = Request(cloud, service, method, path, data=json.dumps(body).encode(), caller=caller)
    return SERVICES[service].dispatch(request).body
