"""What the project may still create."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .call_errors import CloudError
from .catalog import COMPUTE, NETWORK, VOLUME, Api
from .client import Cloud


@dataclass(frozen=True)
class Quota:
    used: int
    """With what is reserved."""
    limit: int

    @property
    def free(self) -> int:
        return max(0, self.limit - self.used)


@dataclass(frozen=True)
class _Report:
    api: Api
    path: str
    key: str
    used: str
    names: dict[str, str]
    """From our name to the service's."""
    families: tuple[str, ...] = ()
    """The beginnings of the names that end in a volume type's. They come along with any other of the report."""


_REPORTS = (
    _Report(
        COMPUTE,
        "/os-quota-sets/{project}/detail",
        "quota_set",
        "in_use",
        {name: name for name in ("instances", "cores", "ram", "server_groups", "server_group_members", "key_pairs")},
    ),
    _Report(
        NETWORK,
        "/quotas/{project}/details",
        "quota",
        "used",
        {
            "ports": "port",
            "networks": "network",
            "subnets": "subnet",
            "routers": "router",
            "floating_ips": "floatingip",
            "security_groups": "security_group",
            "security_group_rules": "security_group_rule",
        },
    ),
    _Report(
        VOLUME,
        "/os-quota-sets/{project}?usage=true",
        "quota_set",
        "in_use",
        {name: name for name in ("volumes", "gigabytes", "snapshots", "per_volume_gigabytes")},
        families=("volumes_", "gigabytes_"),
    ),
)


def read_quotas(cloud: Cloud, names: Iterable[str], planned: Mapping[Any, Mapping[str, Any]] = {}) -> dict[str, Quota]:
    """Leaves out those that are unlimited or cannot be read. `planned` are limits that a run sets, by service."""
    wanted = set(names)
    quotas = {
        name: quota
        for report in _REPORTS
        for name, quota in _read(cloud, report, wanted, planned.get(report.api.types[0], {}))
    }
    # Keys belong to a user, so the project's report always says that none is used.
    if of_keys := quotas.pop("key_pairs", None):
        keys = _try_get(cloud, COMPUTE, "/os-keypairs", "keypairs")
        if isinstance(keys, list):
            quotas["key_pairs"] = Quota(len(keys), of_keys.limit)
    return quotas


def _read(cloud: Cloud, report: _Report, wanted: set[str], planned: Mapping[str, Any]) -> Iterator[tuple[str, Quota]]:
    names = [name for name in report.names if name in wanted]
    if not names:
        return
    entries = _try_get(cloud, report.api, report.path.format(project=cloud.project_id), report.key)
    names += [name for name in entries if name.startswith(report.families)] if isinstance(entries, dict) else []
    for name in names:
        try:
            entry = entries[report.names.get(name, name)]
            limit = planned.get(report.names.get(name, name))
            used = int(entry[report.used]) + int(entry.get("reserved", 0))
            quota = Quota(used, int(entry["limit"] if limit is None else limit))
        except (KeyError, TypeError, ValueError):
            continue
        if quota.limit >= 0:
            yield name, quota


def _try_get(cloud: Cloud, api: Api, path: str, key: str) -> Any:
    try:
        body = cloud.service(api).get(path, retries=False)
    except CloudError:
        return None
    return body.get(key) if isinstance(body, dict) else None
