"""What state, signals and logins rest on."""

import hmac
import time
from urllib.parse import urlsplit

import pytest
import requests


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def test_objects_and_listings(project):
    swift = project.cloud.object_store
    assert swift.put("box/a", data=b"1").status_code == 404
    assert [swift.put("box").status_code for _ in range(2)] == [201, 202]
    for name in ("a/1", "a/2", "b"):
        assert swift.put(f"box/{name}", data=name.encode(), headers={"X-Object-Meta-Kind": "x"}).status_code == 201
    assert swift.put("box/b", data=b"2", headers={"If-None-Match": "*"}).status_code == 412
    assert swift.put("box/b", data=b"2", headers={"ETag": "0" * 32}).status_code == 422
    reply = swift.get("box/b", headers={"X-Newest": "true"})
    assert (reply.content, reply.headers["X-Object-Meta-Kind"]) == (b"b", "x")
    assert [entry["name"] for entry in swift.get("box?format=json&prefix=a/&marker=a/1").json()] == ["a/2"]
    assert swift.get("box?format=json&delimiter=/").json()[0] == {"subdir": "a/"}
    assert swift.delete("box").status_code == 409
    assert [swift.delete("box/b").status_code for _ in range(2)] == [204, 404]


def test_temporary_url_writes_versions(project, http):
    swift = project.cloud.object_store
    swift.put("signals", headers={"X-Versions-Location": "signals", "X-Container-Meta-Temp-URL-Key": "key"})
    url = f"{swift.get_endpoint()}/signals/handle"

    def signed(key, lifetime=600):
        expires = int(time.time()) + lifetime
        signature = hmac.new(key, f"PUT\n{expires}\n{urlsplit(url).path}".encode(), "sha256").hexdigest()
        return f"{url}?temp_url_sig={signature}&temp_url_expires={expires}"

    for refused in (url, signed(b"other"), signed(b"key", -5)):
        assert http.put(refused, data=b"0").status_code == 401
    assert http.get(signed(b"key")).status_code == 401
    assert [http.put(signed(b"key"), data=data).status_code for data in (b"1", b"2")] == [201, 201]
    older, newest = (entry["name"] for entry in swift.get("signals?format=json").json())
    assert older.startswith("006handle/") and newest == "handle"
    swift.delete("signals/handle")
    assert swift.get("signals/handle").content == b"1"


def test_logins_and_revocation(project, http):
    tokens, user_id = f"{project.connection['auth']['auth_url']}/auth/tokens", project.cloud.current_user_id

    def log_in(method, proof, **more):
        return http.post(tokens, json={"auth": {"identity": {"methods": [method], method: proof}, **more}})

    assert log_in("password", {"user": {"id": user_id, "password": "wrong"}}).status_code == 401
    made = project.cloud.identity.post(
        f"/users/{user_id}/application_credentials", json={"application_credential": {"name": "job"}}
    ).json()["application_credential"]
    reply = log_in("application_credential", {"id": made["id"], "secret": made["secret"]})
    assert reply.json()["token"]["project"]["id"] == project.id

    scope = {"project": {"id": project.id}}
    token = log_in("password", {"user": {"id": user_id, "password": "lab"}}, scope=scope).headers["X-Subject-Token"]
    assert log_in("token", {"id": token}, scope=scope).status_code == 201
    assert http.delete(tokens, headers={"X-Auth-Token": token, "X-Subject-Token": token}).status_code == 204
    assert log_in("token", {"id": token}, scope=scope).status_code == 404
    assert (
        http.get(f"{project.cloud.compute.get_endpoint()}/servers", headers={"X-Auth-Token": token}).status_code == 401
    )
