"""Each project's limits and running totals, for all services."""

from collections import Counter
from collections.abc import Callable, Mapping

from .cloud import Cloud, Kind
from .web import Refusal

OVERRIDES, USAGE = Kind(), Kind()


class Quotas:
    def __init__(self, service: str, **defaults: int) -> None:
        self.service, self.defaults = service, defaults
        self.more_names: Callable[[Cloud], list[str]] = lambda cloud: []
        """The quotas that come and go with objects. They start unlimited, and `count_more` gives their use."""
        self.count_more: Callable[[Cloud, str], Counter[str]] = lambda cloud, project_id: Counter()

    def limits(self, cloud: Cloud, project_id: str) -> dict[str, int]:
        row = cloud[OVERRIDES].get(f"{self.service}/{project_id}")
        return self.defaults | dict.fromkeys(self.more_names(cloud), -1) | (row["limits"] if row else {})

    def set(self, cloud: Cloud, project_id: str, limits: dict[str, int]) -> dict[str, int]:
        limits = {name: int(limit) for name, limit in limits.items() if name != "force"}
        if unknown := limits.keys() - self.limits(cloud, project_id).keys():
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(sorted(unknown))}'", "HTTPBadRequest")
        limits = self.limits(cloud, project_id) | limits
        cloud[OVERRIDES].add({"id": f"{self.service}/{project_id}", "limits": limits})
        return limits

    def check_use(self, limits: dict[str, int], used: Mapping[str, int]) -> None:
        for name, limit in () if limits.get("force") else limits.items():
            if 0 <= int(limit) < used.get(name, 0):
                reason = f"Quota limit {limit} for {name} must be greater than or equal to already used {used[name]}"
                raise Refusal(400, reason, "HTTPBadRequest")

    def reset(self, cloud: Cloud, project_id: str) -> None:
        if row := cloud[OVERRIDES].get(f"{self.service}/{project_id}"):
            cloud[OVERRIDES].remove(row)

    def exceeded(self, cloud: Cloud, project_id: str, **totals: int) -> dict[str, int]:
        """The limits that these totals would break."""
        limits = self.limits(cloud, project_id)
        return {name: limits[name] for name, total in totals.items() if 0 <= limits[name] < total}

    def used(self, cloud: Cloud, project_id: str) -> Counter[str]:
        """The live totals, which a service updates as it creates and deletes."""
        key = f"{self.service}/{project_id}"
        totals: Counter[str] = (cloud[USAGE].get(key) or cloud[USAGE].add({"id": key, "totals": Counter()}))["totals"]
        return totals

    def shortfall(self, cloud: Cloud, project_id: str, **more: int) -> dict[str, int]:
        """The limits that so much more would break."""
        used = self.used(cloud, project_id)
        return self.exceeded(
            cloud, project_id, **{name: used[name] + count for name, count in more.items() if count > 0}
        )

    def details(self, cloud: Cloud, project_id: str) -> dict[str, dict[str, int]]:
        used, limits = self.used(cloud, project_id) + self.count_more(cloud, project_id), self.limits(cloud, project_id)
        return {name: {"limit": limit, "in_use": used[name], "reserved": 0} for name, limit in limits.items()}
