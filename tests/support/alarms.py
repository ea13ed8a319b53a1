"""Alarms as the cloud shows them, templates that scale on them, and ways to make them fire."""

import time
import uuid

from tests.sandbox.services import aodh
from tests.support.hot import attr, hot, param, ref, resource, server
from tests.support.project import Project, until

NOWHERE = "http://127.0.0.1:25059"
"""One of the ports that the lab keeps for Aodh. Nothing listens on it."""


def ask(project: Project, method: str, path: str, body=None, service="alarming", session=None, **options):
    session = session or project.cloud.session
    url = session.auth.get_access(session).service_catalog.url_for(service) + path
    return session.request(url, method, json=body, **options)


def alarms(project: Project) -> list[dict]:
    return [each | {"id": each["alarm_id"]} for each in ask(project, "GET", "/v2/alarms").json()]


def alarm_of(project: Project, description: str) -> dict:
    [found] = (each for each in alarms(project) if each["description"].split()[0] == description)
    return found


def edit(project: Project, found: dict, **changes) -> dict:
    body = {key: value for key, value in (found | changes).items() if key != "id"}
    return ask(project, "PUT", f"/v2/alarms/{found['alarm_id']}", body).json()


def policy(step: int, group: str = "pool", **more) -> dict:
    given = {"auto_scaling_group_id": ref(group), "adjustment_type": "change_in_capacity", "scaling_adjustment": step}
    return resource("Heat::ScalingPolicy", **given | more)


def trusted(name: str) -> dict:
    """As Heat's own examples name a policy."""
    return {"str_replace": {"template": "trust+url", "params": {"url": attr(name, "signal_url")}}}


def gauge(project: Project, name: str, *policies: str, **more) -> dict:
    """An alarm that `judge` can switch. Its name is also its description."""
    rule = {"metric": name, "resource_id": str(uuid.UUID(project.id)), "resource_type": "generic"}
    rule |= {"aggregation_method": "last", "granularity": 3600, "threshold": 0, "comparison_operator": "gt"}
    given = {"description": name, "alarm_actions": list(map(trusted, policies))}
    return resource("Aodh::GnocchiResourcesAlarm", **rule | given | more)


def pool(size: int = 1, member: dict | None = None, **more) -> dict:
    member = member or server(None, metadata={"metering.server_group": param("OS::stack_id")})
    sizes = {"min_size": 1, "max_size": 4, "desired_capacity": size}
    return resource("Heat::AutoScalingGroup", resource=member, **sizes | more)


def scaling(project: Project, size: int = 1, cooldown: float = 0, member: dict | None = None, **more) -> dict:
    """The alarm `high` calls the policy `up`, and `low` calls `down`."""
    policies = {"up": policy(1, cooldown=cooldown), "down": policy(-1, cooldown=cooldown)}
    gauges = {"high": gauge(project, "high", "up"), "low": gauge(project, "low", "down")}
    return hot(**{"pool": pool(size, member), **policies, **gauges} | more)


def judge(project: Project, **states: str) -> None:
    """Brings each gauge to `alarm` or `ok`: on the lab, through a measure that Aodh's evaluator reads."""
    for name, state in states.items():
        if cloud := project.sandbox and project.sandbox.cloud:
            id = alarm_of(project, name)["id"]
            with cloud.lock:
                cloud.catch_up()
                aodh.judge(cloud, cloud[aodh.ALARMS][id], state)
            continue
        id = str(uuid.UUID(project.id))
        ask(project, "POST", "/v1/resource/generic", {"id": id}, "metric", raise_exc=False)
        metric = {name: {"archive_policy_name": "latest"}}
        ask(project, "POST", f"/v1/resource/generic/{id}/metric", metric, "metric", raise_exc=False)
        measure = {"timestamp": time.time(), "value": int(state == "alarm")}
        ask(project, "POST", f"/v1/resource/generic/{id}/metric/{name}/measures", [measure], "metric")
    until(lambda: all(alarm_of(project, name)["state"] == state for name, state in states.items()))
