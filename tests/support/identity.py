"""Keystone's objects, seen and changed from outside the engine. Each test's have its project's id in their names."""

from tests.support.hot import param
from tests.support.type_cases import send


def own(word: str) -> dict:
    return {"list_join": ["-", [param("OS::project_id"), word]]}


class Keystone:
    def __init__(self, project):
        self.project = project

    def __call__(self, method, path, body=None):
        return send(self.project.admin.identity, method, path, body)

    def name(self, word):
        return f"{self.project.id}-{word}"

    def all(self, noun, word, **filters):
        if noun in ("region", "endpoint", "service"):
            found = self("GET", f"/{noun}s")[f"{noun}s"]
            return [each for each in found if self.name(word) in (each["id"], each.get("name"))]
        query = "&".join(f"{key}={value}" for key, value in {"name": self.name(word), **filters}.items())
        return self("GET", f"/{noun}s?{query}")[f"{noun}s"]

    def one(self, noun, word, **filters):
        (only,) = self.all(noun, word, **filters)
        return only

    def make(self, noun, word, **fields):
        named = {"id" if noun == "region" else "name": self.name(word)}
        return self("POST", f"/{noun}s", {noun: named | fields})[noun]["id"]

    def grants(self, actor, id):
        """As (role, project or domain), by id."""
        found = self("GET", f"/role_assignments?{actor}.id={id}")["role_assignments"]
        return {(each["role"]["id"], next(iter(each["scope"].values()))["id"]) for each in found}

    def groups(self, user_id):
        return {each["id"] for each in self("GET", f"/users/{user_id}/groups")["groups"]}

    def accepts(self, user_id, password):
        identity = {"methods": ["password"], "password": {"user": {"id": user_id, "password": password}}}
        url = f"{self.project.connection['auth']['auth_url']}/auth/tokens"
        return self.project.admin.session.session.post(url, json={"auth": {"identity": identity}}).ok
