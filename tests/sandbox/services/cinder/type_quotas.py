"""Cinder's quotas for each volume type, and for the size of one volume."""

from collections import Counter

from ...cloud import Cloud, Kind, Row
from ...web import Refusal
from .api import QUOTAS
from .types import TYPES


def count_by_type(volumes: Kind, snapshots: Kind) -> None:
    """Gives every type its three quotas, whose use is counted from these tables."""

    def names(cloud: Cloud) -> list[str]:
        return [f"{noun}_{kind['name']}" for kind in cloud[TYPES] for noun in ("volumes", "gigabytes", "snapshots")]

    def count(cloud: Cloud, project_id: str) -> Counter[str]:
        used: Counter[str] = Counter()
        for volume in cloud[volumes].find("_project_id", project_id):
            name, copies = volume["volume_type"], cloud[snapshots].find("volume_id", volume["id"])
            size = sum(each["size"] for each in (volume, *copies))
            used.update({f"volumes_{name}": 1, f"snapshots_{name}": len(copies), f"gigabytes_{name}": size})
        return used

    QUOTAS.more_names, QUOTAS.count_more = names, count


def check_room(cloud: Cloud, volume: Row, *, size: int = 0, new_type: str = "") -> None:
    """For a new volume; or, with a keyword, for one that grows to that size or changes to that type."""
    project_id, name = volume["_project_id"], new_type or volume["volume_type"]
    if not new_type and (over := QUOTAS.exceeded(cloud, project_id, per_volume_gigabytes=size or volume["size"])):
        reason = f"Requested volume size {size or volume['size']}G is larger than maximum allowed limit"
        raise Refusal(413, f"VolumeSizeExceedsLimit: {reason} {over['per_volume_gigabytes']}G.")
    more = {f"gigabytes_{name}": size - volume["size"] if size else volume["size"], f"volumes_{name}": int(not size)}
    limits = QUOTAS.limits(cloud, project_id)
    for quota in (quota for quota, count in more.items() if count and limits.get(quota, -1) >= 0):
        used = QUOTAS.count_more(cloud, project_id)[quota]
        if used + more[quota] <= limits[quota]:
            continue
        if quota.startswith("volumes"):
            reason = f"Maximum number of volumes allowed ({limits[quota]}) exceeded for quota '{quota}'."
            raise Refusal(413, f"VolumeLimitExceeded: {reason}")
        # For a volume that grows, Cinder names the wrong quota.
        named = "gigabytes" if size else quota
        reason = f"Requested volume or snapshot exceeds allowed {named} quota."
        figures = f"Requested {more[quota]}G, quota is {limits[named]}G and {used}G has been consumed."
        raise Refusal(413, f"VolumeSizeExceedsAvailableQuota: {reason} {figures}")
