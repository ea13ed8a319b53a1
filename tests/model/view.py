"""What a project holds, read from the sandbox's tables: over HTTP, one look would cost as much as a run."""

from dataclasses import dataclass, field

from tests.sandbox.services.aodh import ALARMS, judge
from tests.sandbox.services.barbican import SECRETS
from tests.sandbox.services.cinder.volumes import SNAPSHOTS, VOLUMES
from tests.sandbox.services.designate import RECORD_SETS, ZONES
from tests.sandbox.services.glance import IMAGES
from tests.sandbox.services.keystone import USERS
from tests.sandbox.services.manila.api import SHARES
from tests.sandbox.services.neutron.api import COLLECTIONS
from tests.sandbox.services.nova.groups import GROUPS
from tests.sandbox.services.nova.instances import SERVERS
from tests.sandbox.services.nova.keypairs import KEYPAIRS
from tests.sandbox.services.swift import CONTAINERS
from tests.support.project import Project, until

Key = tuple[str, str]
"""A kind and an id. The id of a container or a keypair is its name."""
KIND_OF_TYPE = {
    "OS::Nova::Server": "server",
    "OS::Nova::ServerGroup": "server_group",
    "OS::Nova::KeyPair": "keypair",
    "OS::Cinder::Volume": "volume",
    "OS::Swift::Container": "container",
    "OS::Barbican::Secret": "secret",
    "OS::Designate::Zone": "zone",
    "OS::Designate::RecordSet": "recordset",
    "OS::Manila::Share": "share",
    "OS::Neutron::Port": "port",
    "OS::Neutron::FloatingIP": "floatingip",
    "OS::Neutron::Net": "network",
    "OS::Neutron::Subnet": "subnet",
    "OS::Neutron::Router": "router",
    "OS::Neutron::SecurityGroup": "security_group",
    "OS::Aodh::GnocchiAggregationByMetricsAlarm": "alarm",
}


@dataclass(eq=False)
class Thing:
    kind: str
    id: str
    row: dict
    """Only its identity counts: it tells an object from a successor of the same name."""
    marked: bool = False
    shape: dict = field(default_factory=dict)
    """What a template decides, without links to other objects."""
    has_data: bool = False
    rebuilds: int = 0
    off: bool = False
    running: bool = False
    suspended: bool = False
    source: str | None = None
    """The image of a server's own disk, or the snapshot that a volume was made from."""
    server: str | None = None
    """The server that a port is plugged into, or whose deletion takes a volume along."""
    uses: set[str] = field(default_factory=set)

    @property
    def key(self) -> Key:
        return self.kind, self.id

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


View = dict[Key, Thing]


def _server(row) -> Thing:
    shape = {"flavor": row["flavor"]["name"], "image": row["image_id"], "metadata": dict(row["metadata"])}
    uses = {*row["ports"], *row["volumes"], row["key_name"], row["group"] and row["group"]["id"]}
    # No list shows a soft-deleted server, and Nova changes none of its metadata.
    marked = "hearth" in row["metadata"] and row["vm_state"] != "soft-delete"
    thing = Thing("server", row["id"], row, marked, shape, uses=uses - {None})
    # The data of a server that boots from a volume is that volume's.
    thing.has_data, thing.off = bool(row["image_id"]), row["vm_state"] == "stopped"
    thing.running, thing.suspended = row["vm_state"] == "active", row["vm_state"] == "suspended"
    thing.source = row["image_id"]
    thing.rebuilds = sum(each["action"] == "rebuild" for each in row["actions"])
    return thing


def _volume(row, servers) -> Thing:
    shape = {"size": row["size"], "metadata": dict(row["metadata"])}
    holders = (each["id"] for each in servers if each["volumes"].get(row["id"], {}).get("delete_on_termination"))
    thing = Thing("volume", row["id"], row, "hearth" in row["metadata"], shape, True, server=next(holders, None))
    thing.source = row["snapshot_id"]
    return thing


def _container(row) -> Thing:
    headers = {key.lower(): value for key, value in row["headers"].items()}
    return Thing("container", row["name"], row, "x-container-meta-hearth" in headers, headers, True)


def _described(kind, row) -> Thing:
    description = row["description"] or ""
    thing = Thing(
        kind, row["id"], row, "[hearth " in description, {"description": description}, has_data=kind == "share"
    )
    if kind == "port":
        thing.server = row["device_id"] or None
        thing.uses = {row["network_id"], *row["security_groups"], *(each["subnet_id"] for each in row["fixed_ips"])}
    return thing


def _alarm(row) -> Thing:
    shape = {key: row[key] for key in ("description", "alarm_actions", f"{row['type']}_rule")}
    return Thing("alarm", row["id"], row, "[hearth " in row["description"], shape)


def _is_the_clouds(kind, row) -> bool:
    return row.get("device_owner", "").startswith("network:") or (kind, row.get("name")) == (
        "security_group",
        "default",
    )


def look(project: Project) -> View:
    """Waits until the cloud has no work left, then lists all but the stack's state and lock, oldest first."""
    cloud = project.sandbox.cloud

    def is_idle():
        with cloud.lock:
            cloud.catch_up()
            return not cloud._due

    until(is_idle)
    with cloud.lock:
        servers, user = cloud[SERVERS].find("project_id", project.id), cloud[USERS].first("name", project.name)
        things = [_server(row) for row in servers]
        things += [_volume(row, servers) for row in cloud[VOLUMES].find("_project_id", project.id)]
        containers = cloud[CONTAINERS].find("account", project.id)
        things += [_container(row) for row in containers if not row["name"].startswith("hearth")]
        things += [Thing("server_group", row["id"], row) for row in cloud[GROUPS].find("project_id", project.id)]
        secrets = cloud[SECRETS].find("_project", project.id)
        things += [
            Thing("secret", row["id"], row, bool(row["_metadata"]), {}, bool(row["_payload"])) for row in secrets
        ]
        things += [Thing("keypair", row["name"], row) for row in cloud[KEYPAIRS].find("user_id", user["id"])]
        things += [_alarm(row) for row in cloud[ALARMS].find("project_id", project.id)]
        for kind in ("port", "floatingip", "network", "subnet", "router", "security_group"):
            rows = cloud[COLLECTIONS[kind]].find("project_id", project.id)
            things += [_described(kind, row) for row in rows if not _is_the_clouds(kind, row)]
        for kind, table in (("zone", ZONES), ("recordset", RECORD_SETS), ("share", SHARES)):
            things += [
                _described(kind, row) for row in cloud[table].find("project_id", project.id) if not row.get("_managed")
            ]
    return {thing.key: thing for thing in things}


def fire_only(project: Project, alarm: str) -> None:
    cloud = project.sandbox.cloud
    with cloud.lock:
        cloud.catch_up()
        for row in cloud[ALARMS].find("project_id", project.id):
            judge(cloud, row, "alarm" if row["id"] == alarm else "ok")


def imaged_servers(project: Project) -> set[str]:
    with project.sandbox.cloud.lock:
        images = project.sandbox.cloud[IMAGES].find("owner", project.id)
        made = (each for each in images if "instance_uuid" in each and not _is_copy(each))
        return {each["instance_uuid"] for each in made if each["status"] == "active"}


def _is_copy(row) -> bool:
    """An image of a restored server inherits the description, but has a name of its own."""
    return "[hearth " in (description := row.get("description") or "") and row["name"].endswith(description[-13:-1])


def copies(project: Project) -> set[str]:
    """The ids of the images and Cinder snapshots that were made for a snapshot of the stack."""
    cloud = project.sandbox.cloud
    with cloud.lock:
        rows = [*cloud[IMAGES].find("owner", project.id), *cloud[SNAPSHOTS].find("_project_id", project.id)]
        return {row["id"] for row in rows if _is_copy(row)}


def missing(first: View, second: View) -> list[Thing]:
    """What the first view has and the second lacks."""
    return [each for key, each in first.items() if key not in second or second[key].row is not each.row]
