"""Designate and Manila as a project's user sees them, and short ways to write their resources."""

from tests.support.hot import param, ref, resource
from tests.support.project import Project, until

DOMAIN = {"list_join": [".", [param("OS::project_id"), "test."]]}
"""A zone's name is taken in all projects at once."""


def domain(project: Project) -> str:
    return f"{project.id}.test."


def zone(**more) -> dict:
    return resource("Designate::Zone", **{"name": DOMAIN, "email": "dns@example.org"} | more)


def record(name, *records, **more) -> dict:
    return resource(
        "Designate::RecordSet", **{"name": name, "zone": ref("zone"), "type": "A", "records": records} | more
    )


def share(*rules: dict, **more) -> dict:
    return resource("Manila::Share", **{"share_protocol": "NFS", "size": 1, "access_rules": rules} | more)


def rule(to, level: str | None = None, type: str = "ip") -> dict:
    return {"access_to": to, "access_type": type} | ({"access_level": level} if level else {})


def _send(project: Project, service: str, root: str, call: str, body, status: int | None):
    session, (method, path) = project.cloud.session, call.split(" ", 1)
    url = session.auth.get_access(session).service_catalog.url_for(service) + root + path
    headers = {"X-OpenStack-Manila-API-Version": "2.50"}
    reply = session.request(url, method, json=body, headers=headers, raise_exc=False)
    assert reply.status_code == status if status else reply.ok, f"{call}: {reply.status_code} {reply.text}"
    return reply.json() if reply.text.startswith("{") else None


def designate(project: Project, call: str, body=None, status: int | None = None):
    return _send(project, "dns", "/v2", call, body, status)


def manila(project: Project, call: str, body=None, status: int | None = None):
    return _send(project, "sharev2", "", call, body, status)


def zones(project: Project) -> list[dict]:
    return designate(project, "GET /zones?limit=max")["zones"]


def record_sets(project: Project) -> list[dict]:
    found = designate(project, "GET /recordsets?limit=max")["recordsets"]
    return [each for each in found if each["type"] not in ("SOA", "NS")]


def path_of(record_set: dict) -> str:
    return f"/zones/{record_set['zone_id']}/recordsets/{record_set['id']}"


def answers(project: Project) -> dict[str, list[str]]:
    """By the first label of each name."""
    return {each["name"].partition(".")[0].lower(): sorted(each["records"]) for each in record_sets(project)}


def hand_made_zone(project: Project) -> str:
    made = designate(project, "POST /zones", {"name": domain(project), "email": "dns@example.org"})
    until(lambda: designate(project, f"GET /zones/{made['id']}")["status"] == "ACTIVE")
    return made["id"]


def hand_made_record(project: Project, zone_id: str, name: str) -> dict:
    given = {"name": f"{name}.{domain(project)}", "type": "A", "records": ["192.0.2.99"]}
    return designate(project, f"POST /zones/{zone_id}/recordsets", given)


def listed(project: Project, kind: str) -> list[dict]:
    return manila(project, f"GET /{kind}/detail")[kind.replace("-", "_")]


def shares(project: Project) -> list[dict]:
    return listed(project, "shares")


def share_types(project: Project) -> list[dict]:
    found = manila(project, "GET /types?is_public=all")["share_types"]
    return [each for each in found if each["name"].startswith(project.id)]


def rules_of(project: Project, share_id: str) -> list[dict]:
    def at_rest():
        found = manila(project, f"GET /share-access-rules?share_id={share_id}")
        return all(each["state"] in ("active", "error") for each in found["access_list"]) and found

    return until(at_rest)["access_list"]


def clients(project: Project, share_id: str) -> dict[str, str]:
    """The level of each rule that works, else its state."""
    found = rules_of(project, share_id)
    return {each["access_to"]: each["access_level" if each["state"] == "active" else "state"] for each in found}


def allow(project: Project, share_id: str, given: dict) -> None:
    manila(project, f"POST /shares/{share_id}/action", {"allow_access": given})
    rules_of(project, share_id)


def deny(project: Project, share_id: str, to: str) -> None:
    [found] = [each for each in rules_of(project, share_id) if each["access_to"] == to]
    manila(project, f"POST /shares/{share_id}/action", {"deny_access": {"access_id": found["id"]}})
    rules_of(project, share_id)


def dns_and_shares(project: Project) -> dict:
    """What templates decide in the two services, without ids and without empty kinds."""
    if not any(call["call"].startswith(("designate", "manila")) for call in project.calls()):
        return {}
    found = {}
    if not project.site.lacks("dns"):
        found |= {"zones": sorted(each["ttl"] for each in zones(project)), "records": answers(project)}
    if not project.site.lacks("sharev2"):
        services = listed(project, "security-services")
        found |= {
            "shares": [(each["metadata"], clients(project, each["id"])) for each in shares(project)],
            "share networks": len(listed(project, "share-networks")),
            "security services": sorted((str(each["user"]), len(each["share_networks"])) for each in services),
        }
    return {kind: items for kind, items in found.items() if items}
