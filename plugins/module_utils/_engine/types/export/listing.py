"""All that the project can see, read with one list for each kind."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ...cloud.call_errors import CloudError, NotFound
from ...cloud.cells import Servers
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS, SECURITY_GROUP_RULES
from ...model.markers import UUID
from ...threads import side_by_side
from ..neutron.rbac_policy import RBACPolicy
from ..neutron.trunk import TRUNKS
from ..nova.server_group import SERVER_GROUPS
from ..octavia.octavia_api import LISTENERS, LOAD_BALANCERS, MONITORS, POLICIES, POOLS, members_of, rules_of

_OF_THE_PROJECT: dict[str, Endpoint] = {
    **{kind: KINDS[kind] for kind in ("port", "router", "floatingip")},
    "trunk": TRUNKS,
    "grant": RBACPolicy.endpoint,
    "loadbalancer": LOAD_BALANCERS,
    "listener": LISTENERS,
    "pool": POOLS,
    "healthmonitor": MONITORS,
    "l7policy": POLICIES,
}
_UNFILTERED: dict[str, Endpoint] = {
    # These may be shared, and the project's objects name them.
    **{kind: KINDS[kind] for kind in ("network", "subnet", "security_group", "subnetpool", "qos_policy", "image")},
    **{kind: KINDS[kind] for kind in ("flavor", "keypair", "volume", "snapshot")},
    "server": Servers.like(KINDS["server"]),
    "server_group": SERVER_GROUPS,
}
_ENDPOINTS = _OF_THE_PROJECT | _UNFILTERED
_OWNER_KEYS = ("project_id", "tenant_id", "owner", "os-vol-tenant-attr:tenant_id")


def title_of(kind: str) -> str:
    endpoint = (_ENDPOINTS | {"security_group_rule": SECURITY_GROUP_RULES}).get(kind)
    return endpoint.title if endpoint else {"rule": "L7 rule", "qos_rule": "QoS rule"}.get(kind, kind)


class Listing:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.refused: list[str] = []
        """The kinds that the cloud keeps from this user."""
        self._objects: defaultdict[str, dict[str, Body]] = defaultdict(dict)
        self._groups: dict[tuple[str, str], dict[Any, list[Body]]] = {}
        self._names: dict[str, Counter[str]] = {}
        for kind, bodies in zip(_ENDPOINTS, side_by_side(self._read, _ENDPOINTS), strict=True):
            self.add(kind, bodies)
        for policy in self.all("qos_policy"):
            self.add("qos_rule", (rule | self._below(policy) for rule in policy.get("rules", ())))

    def _read(self, kind: str) -> list[Body]:
        cloud, endpoint = self.cloud, _ENDPOINTS[kind]
        if not cloud.has(endpoint.api.types[0]):
            return []
        try:
            bodies = endpoint.search(cloud, **({"project_id": cloud.project_id} if kind in _OF_THE_PROJECT else {}))
        except NotFound:
            return []
        except CloudError as error:
            if error.status != 403:
                raise
            self.refused.append(kind)
            return []
        return [each["keypair"] | {"id": each["keypair"]["name"]} for each in bodies] if kind == "keypair" else bodies

    def _below(self, parent: Body) -> Body:
        return {"parent": parent["id"], "project_id": parent.get("project_id")}

    def read_parts(self, pools: Iterable[Body], policies: Iterable[Body]) -> None:
        """Octavia lists these only below their parent."""
        asked = [("member", members_of(pool["id"]), pool) for pool in pools if pool.get("members")]
        asked += [("rule", rules_of(policy["id"]), policy) for policy in policies if policy.get("rules")]
        answers = side_by_side(lambda each: each[1].search(self.cloud), asked, self.cloud.concurrency)
        for (kind, _, parent), bodies in zip(asked, answers, strict=True):
            self.add(kind, (body | self._below(parent) for body in bodies))

    def add(self, kind: str, bodies: Iterable[Body]) -> None:
        self._objects[kind] |= {body["id"]: body for body in bodies}

    def get(self, kind: str, id: Any) -> Body:
        """Empty for what the project cannot see."""
        return self._objects[kind].get(id, {})

    def all(self, kind: str) -> list[Body]:
        return list(self._objects[kind].values())

    def is_own(self, body: Body) -> bool:
        """Nova and Cinder list only the project's objects, and do not always say so."""
        return bool(body) and all(body[key] == self.cloud.project_id for key in _OWNER_KEYS if key in body)

    def where(self, kind: str, field: str, value: Any) -> list[Body]:
        if (kind, field) not in self._groups:
            groups = self._groups[kind, field] = {}
            for body in self.all(kind):
                groups.setdefault(body.get(field), []).append(body)
        return self._groups[kind, field].get(value, [])

    def name_or_id(self, kind: str, id: str) -> str:
        """The name, if a template that gives it gets this object."""
        body = self.get(kind, id)
        if kind not in self._names:
            # An admin sees every project's `default`, and a look-up prefers the project's own.
            rivals = (each for each in self.all(kind) if kind != "security_group" or self.is_own(each))
            self._names[kind] = Counter(str(each.get("name")) for each in rivals)
        name = body.get("name")
        is_found = kind != "security_group" or self.is_own(body)
        return str(name) if name and is_found and self._names[kind][name] == 1 and not UUID.fullmatch(name) else id

    @cached_property
    def default_volume_type(self) -> str | None:
        reply = self.cloud.volume.find("/types/default")
        return str(reply["volume_type"]["name"]) if reply else None
