"""The refusals and odd replies that the DNS and share types are written around."""

from tests.support.dns_and_shares import (
    allow,
    clients,
    designate,
    domain,
    hand_made_record,
    hand_made_zone,
    manila,
    path_of,
    rule,
    shares,
    zones,
)
from tests.support.project import until


def test_designate(project):
    project.need("dns")
    zone_id, name = hand_made_zone(project), domain(project)
    sets, made = f"/zones/{zone_id}/recordsets", hand_made_record(project, zone_id, "www")
    for status, kind, path, body in (
        (409, "duplicate_zone", "/zones", {"name": name.upper(), "email": "a@example.org"}),
        (400, "invalid_object", "/zones", {"name": "no-dot.test", "email": "a@example.org"}),
        (409, "duplicate_recordset", sets, {"name": f"WWW.{name}", "type": "A", "records": []}),
        (400, "invalid_recordset_location", sets, {"name": f"www.{name}", "type": "CNAME", "records": ["a.test."]}),
        (400, "invalid_recordset_location", sets, {"name": "www.other.test.", "type": "A", "records": []}),
        (400, "invalid_object", sets, {"name": f"a.{name}", "type": "A", "records": [], "description": "d" * 161}),
    ):
        assert designate(project, f"POST {path}", body, status)["type"] == kind
    assert designate(project, "GET /zones/x", status=400)["type"] == "invalid_uuid"
    assert "marker=" in designate(project, f"GET {sets}?limit=1")["links"]["next"]
    assert designate(project, f"PUT {path_of(made)}", {"records": []}, 200)["records"] == []

    assert designate(project, f"DELETE /zones/{zone_id}", status=202)["action"] == "DELETE"
    until(lambda: not zones(project))
    designate(project, f"GET {path_of(made)}", status=404)
    designate(project, f"GET {sets}", status=404)


def test_manila(project):
    project.need("sharev2")
    given = {"share_proto": "nfs", "size": 1}
    manila(project, "POST /shares", {"share": given | {"is_public": True}}, 403)
    manila(project, "POST /share-networks", {"share_network": {"neutron_subnet_id": project.id}}, 400)
    id = manila(project, "POST /shares", {"share": given}, 200)["share"]["id"]
    until(lambda: [(each["status"], each["share_proto"]) for each in shares(project)] == [("available", "NFS")])

    assert manila(project, f"PUT /shares/{id}", {"share": {"name": "ignored"}})["share"]["name"] is None
    allow(project, id, rule("10.1.0.1"))
    manila(project, f"POST /shares/{id}/action", {"allow_access": rule("10.1.0.1/32", "ro")}, 400)
    allow(project, id, rule("someone", type="user"))
    assert clients(project, id) == {"10.1.0.1": "rw", "someone": "error"}
    manila(project, f"POST /shares/{id}/action", {"extend": {"new_size": 1}}, 400)

    manila(project, f"DELETE /shares/{id}", status=202)
    until(lambda: not shares(project))
    assert "not found" in manila(project, f"GET /share-access-rules?share_id={id}", status=400)["badRequest"]["message"]
