"""Raw calls to the APIs, each with the answer that it must get."""

from functools import cached_property

from tests.support.project import until


class Api:
    def __init__(self, proxy, microversion=None):
        self.proxy, self.microversion = proxy, microversion

    def __call__(self, call, body=None, status=200, says="", version=None):
        """Sends `METHOD /path`, checks the reply, and returns what its JSON wraps."""
        method, path = call.split(" ", 1)
        reply = self.proxy.request(path, method, json=body, microversion=version or self.microversion, raise_exc=False)
        self.check(call, reply, status, says)
        return next(iter(reply.json().values())) if reply.ok and reply.text.startswith("{") else None

    def check(self, call, reply, status, says):
        assert reply.status_code == status and says in reply.text, f"{call}: {reply.status_code} {reply.text}"

    def gone(self, path):
        until(lambda: self.proxy.get(path, raise_exc=False).status_code == 404)


class Builder:
    """Makes objects in the project, and waits for them."""

    def __init__(self, project, neutron, nova, cinder):
        self.project, self.neutron, self.nova, self.cinder = project, neutron, nova, cinder

    def __call__(self, noun, status=201, says="", **body):
        return self.neutron(f"POST /{noun.replace('_', '-')}s", {noun: body}, status, says)

    @cached_property
    def private(self):
        return self.neutron("GET /networks?name=private&shared=true")[0]

    @cached_property
    def public(self):
        return self.neutron("GET /networks?name=public&router:external=true")[0]

    def subnet(self, cidr="192.168.7.0/24", **more):
        return self("subnet", network_id=self("network")["id"], cidr=cidr, ip_version=6 if ":" in cidr else 4, **more)

    def port(self, **more):
        return self("port", network_id=self.private["id"], **more)

    def flavor(self, name):
        return next(flavor["id"] for flavor in self.nova("GET /flavors") if flavor["name"] == name)

    def image(self, name):
        return self.project.cloud.image.get("/images", params={"name": name}).json()["images"][0]["id"]

    def boot(self, status=202, says="", hints=None, **more):
        server = {
            "name": "s",
            "flavorRef": self.flavor("m1.tiny"),
            "imageRef": self.image("cirros"),
            "networks": "none",
        }
        hinted = {"os:scheduler_hints": hints} if hints else {}
        reply = self.nova("POST /servers", {"server": server | more, **hinted}, status, says)
        return reply and f"/servers/{reply['id']}"

    def settled(self, path, status):
        def look():
            server = self.nova(f"GET {path}")
            if server["OS-EXT-STS:task_state"]:
                return None
            assert status == "ERROR" or server["status"] != "ERROR", server.get("fault")
            return server["status"] == status and server

        return until(look)

    def volume(self, **more):
        return self.volume_is(self.cinder("POST /volumes", {"volume": {"size": 1, **more}}, 202), "available")

    def volume_is(self, volume, status):
        return until(lambda: (found := self.cinder(f"GET /volumes/{volume['id']}"))["status"] == status and found)
