"""Each project's limits, for all services."""

from .cloud import Cloud, Kind
from .web import Refusal

OVERRIDES = Kind()


class Quotas:
    def __init__(self, service: str, **defaults: int) -> None:
        self.service, self.defaults = service, defaults

    def limits(self, cloud: Cloud, project_id: str) -> dict[str, int]:
        row = cloud[OVERRIDES].get(f"{self.service}/{project_id}")
        return self.defaults | (row["limits"] if row else {})

    def set(self, cloud: Cloud, project_id: str, limits: dict[str, int]) -> dict[str, int]:
        limits = {name: int(limit) for name, limit in limits.items() if name != "force"}
        if unknown := limits.keys() - self.defaults.keys():
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(sorted(unknown))}'", "HTTPBadRequest")
        limits = self.limits(cloud, project_id) | limits
        cloud[OVERRIDES].add({"id": f"{self.service}/{project_id}", "limits": limits})
        return limits

    def exceeded(self, cloud: Cloud, project_id: str, **totals: int) -> dict[str, int]:
        """The limits that these totals would break."""
        limits = self.limits(cloud, project_id)
        return {name: limits[name] for name, total in totals.items() if 0 <= limits[name] < total}
