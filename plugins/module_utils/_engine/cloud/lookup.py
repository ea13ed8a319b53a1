"""From the names in a template to the cloud's objects."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from ..errors import HearthError, did_you_mean
from ..values import EXTERNAL_NETWORK, bare_id
from . import identity
from .call_errors import CloudError, Unsupported
from .catalog import IDENTITY
from .client import Cloud
from .endpoint import Body, Endpoint
from .kinds import CONSTRAINTS, KINDS, ONLY_NETWORK
from .once import Once

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I)
MOST_SUGGESTIONS = 200
_OFFERED, _MOST_OFFERED = ("image", "flavor", "network"), 12
"""The kinds whose names differ from cloud to cloud, so that a template from elsewhere gets them wrong."""


class NoSuchObject(HearthError):
    """Nothing that the user can see has this name or id."""


class NoSuchKind(Unsupported, NoSuchObject):
    """The cloud has no objects of this kind at all."""


class Ambiguous(HearthError):
    """Several objects would do."""


class Lookups:
    """What was found is remembered until `forget`; that nothing was found, only until the run's next write."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._by_name: dict[tuple[str, str], Body] = {}
        self._by_id: dict[tuple[str, str], Body] = {}
        self._reads: Once[list[Body]] = Once()
        self._only_network: Once[Body] = Once()

    def find(self, kind: str, name_or_id: str) -> Body:
        name = bare_id(str(name_or_id))
        if known := self._by_name.get((kind, name)):
            return known
        matches, title = self._matches(kind, name), KINDS[kind].title
        if not matches:
            names = sorted(set(self._names(KINDS[kind])))
            offered = kind in _OFFERED and 0 < len(names) <= _MOST_OFFERED
            hint = did_you_mean(name, names) or (f" This project can use: {', '.join(names)}." if offered else "")
            raise NoSuchObject(f"The {title} '{name}' was not found.{hint}")
        if len(matches) > 1:
            ids = ", ".join(sorted(str(match["id"]) for match in matches))
            other_way = f", or write '{name}{{DOMAIN}}'" if kind in identity.IN_A_DOMAIN else ""
            raise Ambiguous(
                f"More than one {title} is named '{name}': {ids}. Give the id of the one you mean{other_way}."
            )
        if KINDS[kind].by_name != "path":
            self._by_id.setdefault((kind, str(matches[0]["id"])), matches[0])
        return self._by_name.setdefault((kind, name), matches[0])

    def get(self, kind: str, id: str) -> Body | None:
        if known := self._by_id.get((kind, id)):
            return known
        found = self._reads.get((kind, id, self._cloud.writes), lambda: self._show(kind, id))
        return self._by_id.setdefault((kind, id), found[0]) if found else None

    def forget(self, kind: str, name: str) -> None:
        """Drops the object that has this name or id, under both."""
        for cache in (self._by_name, self._by_id):
            for key, known in cache.copy().items():
                if key[0] == kind and name in (key[1], known.get("id"), known.get(KINDS[kind].name)):
                    cache.pop(key, None)
        self._reads.clear()

    def only_network(self) -> Body:
        """The network that Nova would give a server that names none."""
        return self._only_network.get(None, self._choose_network)

    def id_of(self, kind: str, name: str) -> Any:
        if kind == ONLY_NETWORK:
            return self.only_network()["id"]
        if (kind, name) == ("network", EXTERNAL_NETWORK):
            return self._external_network()["id"]
        return self.find(kind, name)["name" if KINDS[kind].by_name == "path" else "id"]

    def check_constraint(self, name: str, value: Any) -> bool:
        """Raises if the value does not meet this custom constraint of Heat's. False if that cannot be told here."""
        if name not in CONSTRAINTS:
            return False
        if name == "nova.keypair" and not value:
            # Heat's way to say "no key".
            return True
        try:
            for item in value if isinstance(value, list) else [value]:
                self.find(CONSTRAINTS[name], item)
        except CloudError as error:
            if error.status == 403:
                return False
            raise
        return True

    def _external_network(self) -> Body:
        external = self._list(KINDS["network"], **{"router:external": "true"})
        if len(external) != 1:
            raise (Ambiguous if external else NoSuchObject)(
                f"The project sees {len(external)} external networks, and this type needs exactly one. "
                f"OS::Neutron::FloatingIP and OS::Neutron::Router can name theirs."
            )
        return external[0]

    def _choose_network(self) -> Body:
        networks = KINDS["network"]
        usable = self._list(networks, project_id=self._cloud.project_id, shared="false")
        usable = usable + self._list(networks, shared="true")
        if len(usable) == 1:
            return usable[0]
        if not usable:
            raise NoSuchObject("The project has no network for the server. Create one, and name it in 'networks'.")
        names = ", ".join(sorted(f"{network['name']} ({network['id']})" for network in usable))
        raise Ambiguous(f"The project can use several networks: {names}. Name one in the server's 'networks'.")

    def _matches(self, kind_name: str, name: str) -> list[Body]:
        kind = KINDS[kind_name]
        # An empty filter would match everything.
        if not name:
            return []
        if kind.api is IDENTITY:
            read = partial(identity.matches, self._cloud, kind_name, name, partial(self.id_of, "domain"))
            return self._reads.get((kind_name, "named", name, self._cloud.writes), read)
        if kind.by_name == "whole":
            everything = self._list(kind)
            matches = [item for item in everything if str(item["id"]) == name]
            if matches := matches or [item for item in everything if item.get(kind.name) == name]:
                return matches
        if kind.by_name in ("whole", "path") or _UUID.fullmatch(name):
            if found := self.get(kind_name, name):
                return [found]
            if kind.by_name in ("whole", "path"):
                return []
        # The pattern is run by Nova's database, whose escapes vary. A dot is safe, and the match is made exact here.
        wanted = f"^{re.sub(r'[^A-Za-z0-9_-]', '.', name)}$" if kind.by_name == "regex" else name
        matches = [item for item in self._list(kind, **{kind.name: wanted}) if item.get(kind.name) == name]
        return self._preferred(kind_name, matches)

    def _preferred(self, kind: str, matches: list[Body]) -> list[Body]:
        """An admin sees every project's objects, and each project has a security group named `default`."""
        if not self._cloud.is_admin and kind != "security_group":
            return matches
        own = [item for item in matches if item.get(KINDS[kind].owner) == self._cloud.project_id]
        for_all = [
            item
            for item in matches
            if item.get("shared") or item.get("router:external") or item.get("visibility") == "public"
        ]
        return own or for_all or matches

    def _show(self, kind_name: str, id: str) -> list[Body]:
        kind = KINDS[kind_name]
        # These would address the collection, or its parent.
        if id in ("", ".", "..") or f"/{id}" == kind.listing:
            return []
        if kind.api is IDENTITY:
            return identity.show(self._cloud, kind_name, id)
        body = kind.read_one(self._cloud, id)
        return [] if body is None else [body]

    def _list(self, kind: Endpoint, **filters: str) -> list[Body]:
        if kind is KINDS["flavor"] and self._cloud.is_admin:
            # Otherwise an admin's list leaves out the private ones.
            filters["is_public"] = "None"
        return self._reads.get((kind, tuple(filters.items()), self._cloud.writes), lambda: self._read(kind, filters))

    def _read(self, kind: Endpoint, filters: dict[str, str]) -> list[Body]:
        try:
            return kind.search(self._cloud, **filters)
        except CloudError as error:
            if error.status == 404 and kind.extension:
                raise NoSuchKind(
                    f"The cloud has no {kind.title}: Neutron lacks the extension '{kind.extension}'."
                ) from None
            raise

    def _names(self, kind: Endpoint) -> list[str]:
        """From one page only: a suggestion is not worth reading a large project."""

        def first_page() -> list[Body]:
            page = self._cloud.service(kind.api).get(kind.path, params={"limit": MOST_SUGGESTIONS}, retries=False)
            return [item.get("keypair", item) for item in page[kind.plural]]

        try:
            whole = kind.by_name == "whole"
            items = self._list(kind) if whole else self._reads.get((kind, self._cloud.writes), first_page)
        except CloudError:
            return []
        return [item[kind.name] for item in items if item.get(kind.name)]
