"""One OpenStack service, spoken to in plain JSON."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from .call_errors import CloudError, NotFound, OutcomeUnknown, Unsupported, is_refusal
from .catalog import Api, Version, discovery_url, newest_version, parse_version, show_version
from .once import Once
from .transport import MOST_RENEWALS, Call, Transport

if TYPE_CHECKING:
    from requests import Response

Params = Mapping[str, Any]
MOST_RESTARTS = 3
_NUMBERS = ("offset", "limit")


class Service:
    """Every method raises a `CloudError` for a status of 400 or more, unless it says otherwise.

    A write is `repeatable` if carrying it out twice does no harm. One that is not raises `OutcomeUnknown`
    where a repeatable one would be sent again.
    """

    def __init__(self, api: Api, url: str, transport: Transport, versions: Once[Version]) -> None:
        self.url = url
        self._api = api
        self._transport = transport
        self._versions = versions

    def supports(self, version: str) -> bool:
        return parse_version(version) <= self._newest()

    def get(self, path: str, *, params: Params | None = None, version: str | None = None, retries: bool = True) -> Any:
        return self._parse(self.request("GET", path, params=params, version=version, retries=retries), path)

    def find(self, path: str, *, params: Params | None = None, version: str | None = None) -> Any | None:
        """None on 404."""
        try:
            return self.get(path, params=params, version=version)
        except NotFound:
            return None

    def list(
        self, path: str, key: str, *, params: Params | None = None, version: str | None = None, retries: bool = True
    ) -> builtins.list[dict[str, Any]]:
        """The items under `key`, from all pages."""
        items: builtins.list[dict[str, Any]] = []
        position: dict[str, str] = {}
        restarts = 0
        while True:
            try:
                page = self.get(path, params={**(params or {}), **position}, version=version, retries=retries)
            except CloudError as error:
                # The last item of the page before was deleted meanwhile, and its id marks no place any more.
                if not position or error.status not in (400, 404) or restarts == MOST_RESTARTS:
                    raise
                items, position, restarts = [], {}, restarts + 1
                continue
            if not isinstance(page, dict) or not isinstance(page.get(key), builtins.list):
                raise CloudError(f"{self._api.title}'s answer to GET {path} holds no list of {key}.")
            items += page[key]
            following = _next_position(page, key)
            if not page[key] or not following:
                return items
            if following == position:
                raise CloudError(f"{self._api.title} answers GET {path} with the same page again and again.")
            position = following

    def post(self, path: str, body: Any, *, version: str | None = None, repeatable: bool = False) -> Any:
        return self._parse(self.request("POST", path, json=body, version=version, repeatable=repeatable), path)

    def put(self, path: str, body: Any = None, *, version: str | None = None, repeatable: bool = True) -> Any:
        return self._parse(self.request("PUT", path, json=body, version=version, repeatable=repeatable), path)

    def patch(
        self,
        path: str,
        body: Any,
        *,
        headers: Mapping[str, str] | None = None,
        version: str | None = None,
        repeatable: bool = True,
    ) -> Any:
        reply = self.request("PATCH", path, json=body, headers=headers, version=version, repeatable=repeatable)
        return self._parse(reply, path)

    def delete(self, path: str, *, params: Params | None = None, version: str | None = None) -> bool:
        """False on 404."""
        try:
            self.request("DELETE", path, params=params, version=version)
        except NotFound:
            return False
        return True

    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        data: bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
        params: Params | None = None,
        version: str | None = None,
        repeatable: bool | None = None,
        retries: bool = True,
        anonymous: bool = False,
        timeout: float | None = None,
    ) -> Response:
        """All but a POST are repeatable by default. Without `retries`, only a 401 is repeated, and only once."""
        method = method.upper()
        path = f"/{path.removeprefix('/')}" if path else ""
        all_headers = {"Accept": "application/json", **self._version_headers(version, retries), **(headers or {})}
        repeatable = method != "POST" if repeatable is None else repeatable
        call = Call(
            method, self.url + path, path, all_headers, json, data, params, repeatable, retries, anonymous, timeout
        )
        return self._transport.send(call)

    def probe(self, path: str) -> Literal["present", "absent", "refused"]:
        """A HEAD to a service that may not be meant for this user. Until it has taken a token, a 401 gets one login."""
        verdicts, title = self._transport.login.is_known_to, self._transport.title
        if (known := verdicts.get(title)) is False:
            return "refused"
        try:
            self._transport.send(Call("HEAD", self.url + path, path, {}, renewals=MOST_RENEWALS if known else 1))
        except NotFound:
            return "absent"
        except CloudError as error:
            if not is_refusal(error) or (known and error.status == 401):
                raise
            verdicts.setdefault(title, False)
            return "refused"
        return "present"

    def _version_headers(self, asked: str | None, retries: bool) -> dict[str, str]:
        api = self._api
        if not api.microversion:
            return {}
        newest = self._newest(retries)
        version = parse_version(asked) if asked else min(newest, api.microversion)
        if version > newest:
            has = f"goes up to {show_version(newest)}" if newest else "has no microversions"
            raise Unsupported(f"This needs microversion {asked} of {api.title}, and the cloud's {has}.")
        if not version:
            return {}
        headers = {"OpenStack-API-Version": f"{api.microversion_name} {show_version(version)}"}
        if api.microversion_name == "compute":
            # The only header that Nova read before 2.27.
            headers["X-OpenStack-Nova-API-Version"] = show_version(version)
        elif api.microversion_name == "baremetal":
            # Older releases read no other.
            headers["X-OpenStack-Ironic-API-Version"] = show_version(version)
        elif api.microversion_name == "share":
            headers["X-OpenStack-Manila-API-Version"] = show_version(version)
        return headers

    def _newest(self, retries: bool = True) -> Version:
        def discover() -> Version:
            call = Call("GET", discovery_url(self.url), "", {"Accept": "application/json"}, retries=retries)
            try:
                return newest_version(self._parse(self._transport.send(call), "/"))
            except NotFound as error:
                # As a NotFound, it would pass for the absence of the object that the caller asked for.
                raise CloudError(f"{self._api.title} is not at {self.url}, as the catalog says. {error}") from None

        return self._versions.get(self._api, discover) if self._api.microversion else ()

    def _parse(self, reply: Response, path: str) -> Any:
        if not reply.content.strip():
            return None
        try:
            return reply.json()
        except ValueError:
            method = reply.request.method
            # Some services accept an action with a line of text.
            if method != "GET" and reply.status_code == 202 and not reply.text.lstrip().startswith("{"):
                return None
            error_class = CloudError if method == "GET" else OutcomeUnknown
            raise error_class(
                f"{self._api.title} answered {reply.status_code} to {method} {path}, but not in JSON. "
                "Check for a proxy in between.",
                reply.status_code,
            ) from None


def _next_position(page: dict[str, Any], key: str) -> dict[str, str]:
    """Only the link's place in the list is used: behind a proxy its host is often wrong."""
    # Octavia's profiles have theirs under the singular.
    links = page.get(f"{key}_links") or page.get(f"{key[:-1]}_links") or page.get("links") or []
    hrefs = [link.get("href") for link in links if isinstance(link, dict) and link.get("rel") == "next"]
    following = links.get("next") if isinstance(links, dict) else next(iter(hrefs), "")
    query = parse_qsl(urlsplit(str(page.get("next") or following or "")).query)
    # Where Octavia has no page limit, its links say limit=None, which it refuses.
    return {name: value for name, value in query if name == "marker" or (name in _NUMBERS and value.isdecimal())}
