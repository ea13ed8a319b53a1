"""Someone else at work in the same project. Each edit returns what it did, or None if it found nothing to do."""

from tests.model.design import OWN_IMAGE
from tests.model.dice import Table
from tests.model.view import Key, Thing
from tests.support.project import Project
from tests.support.raw import Api, Builder

OUTSIDE_EDITS = Table()


class Stranger:
    def __init__(self, project: Project) -> None:
        cloud = project.cloud
        self.project = project
        self.nova = Api(cloud.compute, project.up_to(79))
        self.neutron, self.cinder = Api(cloud.network), Api(cloud.block_storage)
        self.builder = Builder(project, self.neutron, self.nova, self.cinder)
        self.image: str | None = project.upload_image(OWN_IMAGE)
        self.made: set[Key] = set()

    def make(self, kind: str) -> str:
        made = self.builder.boot().rpartition("/")[2] if kind == "server" else getattr(self.builder, kind)()["id"]
        self.made.add((kind, made))
        return made

    def delete(self, thing: Thing, for_good: bool = False) -> bool:
        cloud = self.project.cloud
        if thing.kind == "server" and for_good:
            return cloud.compute.post(f"/servers/{thing.id}/action", json={"forceDelete": None}).ok
        api, path = {
            "server": (cloud.compute, "servers"),
            "server_group": (cloud.compute, "os-server-groups"),
            "volume": (cloud.block_storage, "volumes"),
            "port": (cloud.network, "ports"),
        }[thing.kind]
        if thing.kind == "port" and thing.server:
            cloud.network.put(f"/ports/{thing.id}", json={"port": {"device_owner": "", "device_id": ""}})
        return api.delete(f"/{path}/{thing.id}").ok


def _one(story, *kinds: str) -> Thing | None:
    """Picked by address, since the order in which threads made the objects differs from run to run."""
    memory = story.memory
    found = [each for each in memory.cloud.values() if each.kind in kinds and memory.is_own(each.key)]
    return story.dice.pick(sorted(found, key=lambda each: (sorted(memory.addresses[each.key]), each.kind)))


def _deletion(kind: str, weight: float) -> None:
    @OUTSIDE_EDITS.add(weight)
    def delete(story):
        thing = _one(story, kind)
        return thing and story.stranger.delete(thing) and f"deletes {story.memory.name(thing)}"


for _kind, _weight in {"server": 2, "volume": 3, "server_group": 2, "port": 1}.items():
    _deletion(_kind, _weight)


@OUTSIDE_EDITS.add(6)
def delete_what_is_referred_to(story):
    """Its successor has a new id, which a repair must not take for an edit of what refers to it."""
    links = [each for part in story.design.values() for each in part.links.items()]
    name = story.dice.pick(name for role, name in links if role in ("apart", "source", "quotes"))
    found = story.memory.current("server", "server_group", "volume", "port").items()
    thing = next((story.memory.cloud[key] for key, address in found if address == name), None)
    return thing and story.stranger.delete(thing) and f"deletes {story.memory.name(thing)}"


@OUTSIDE_EDITS.add(1)
def retire_image(story):
    stranger = story.stranger
    if not stranger.image:
        stranger.image = story.project.upload_image(OWN_IMAGE)
        return f"uploads the image {OWN_IMAGE} anew"
    story.project.cloud.image.delete(f"/images/{stranger.image}", raise_exc=True)
    stranger.image = None
    return f"retires the image {OWN_IMAGE}"


@OUTSIDE_EDITS.add(1.5)
def break_server(story):
    if not (server := _one(story, "server")):
        return None
    reply = story.project.admin.compute.post(f"/servers/{server.id}/action", json={"os-resetState": {"state": "error"}})
    return reply.ok and f"puts {story.memory.name(server)} in ERROR"


@OUTSIDE_EDITS.add(2)
def add_rule(story):
    if not (group := _one(story, "security_group")):
        return None
    rule = {"security_group_id": group.id, "direction": "ingress", "protocol": "udp"}
    reply = story.project.cloud.network.post("/security-group-rules", json={"security_group_rule": rule})
    return reply.ok and f"adds a rule to {story.memory.name(group)}"


@OUTSIDE_EDITS.add(1)
def add_metadata(story):
    if not (thing := _one(story, "server", "volume")):
        return None
    api = story.project.cloud.compute if thing.kind == "server" else story.project.cloud.block_storage
    reply = api.post(f"/{thing.kind}s/{thing.id}/metadata", json={"metadata": {"added": "by hand"}})
    return reply.ok and f"adds a metadata key to {story.memory.name(thing)}"


@OUTSIDE_EDITS.add(1)
def attach_volume(story):
    if not (server := _one(story, "server")):
        return None
    volume = story.stranger.make("volume")
    body = {"volumeAttachment": {"volumeId": volume}}
    reply = story.project.cloud.compute.post(f"/servers/{server.id}/os-volume_attachments", json=body)
    return reply.ok and f"attaches the volume {volume} to {story.memory.name(server)}"
