"""A cell of Nova that is down. It holds no server until a test puts some in it.

After `nova/compute/api.py` (`_get_instance_from_cell`, `get_all`), and `views/servers.py` and `server_groups.py` in
`nova/api/openstack/compute`.
"""

import contextlib
from collections.abc import Iterator

from ...cloud import Cloud, Kind, Row
from ...web import Proceed, Refusal, Reply, Request, intercept
from ..nova.groups import GROUPS
from ..nova.instances import SERVERS

HIDDEN = Kind()
_ON_SERVER = r"^nova \w+ .*/servers/[0-9a-f-]{36}"


@contextlib.contextmanager
def cell_down(cloud: Cloud, *server_ids: str) -> Iterator[None]:
    with cloud.lock:
        rows = [cloud[HIDDEN].add({"id": key}) for key in server_ids]
    try:
        yield
    finally:
        with cloud.lock:
            for row in rows:
                cloud[HIDDEN].remove(row)


def _unexpected(exception: str) -> Refusal:
    report = "Please report this at http://bugs.launchpad.net/nova/ and attach the Nova API log if possible."
    return Refusal(500, f"Unexpected API Error. {report}\n<class '{exception}'>")


def _stub(server: Row, *fields: str) -> Row:
    return {name: server[name] for name in ("id", "links", *fields) if name in server} | {"status": "UNKNOWN"}


@intercept("down_cell", r"^nova GET .*/servers(/detail)?$")
def search(request: Request, proceed: Proceed) -> Reply:
    """Only a list with no filter and no paging has stubs."""
    reply, hidden = proceed(request), request.cloud[HIDDEN]
    listed = reply.body["servers"]
    tells = request.version >= 69 and not request.query.keys() - {"all_tenants"}
    stubs = [_stub(each, "tenant_id", "created") for each in listed if tells and hidden.get(each["id"])]
    reply.body["servers"] = stubs + [each for each in listed if not hidden.get(each["id"])]
    return reply


@intercept("down_cell", _ON_SERVER)
def touch(request: Request, proceed: Proceed) -> Reply:
    key, _, rest = request.path.partition("/servers/")[2].partition("/")
    if not request.cloud[HIDDEN].get(key) or not request.cloud[SERVERS].get(key):
        return proceed(request)
    if request.method == "GET" and not rest:
        server = proceed(request).body["server"]
        if request.version >= 69:
            known = ("tenant_id", "created", "image", "flavor", "user_id", "server_groups")
            zone = request.cloud[SERVERS][key]["zone"] or "UNKNOWN"
            more = {"OS-EXT-AZ:availability_zone": zone, "OS-EXT-STS:power_state": 0}
            return Reply(200, {"server": _stub(server, *known) | more})
    raise _unexpected("nova.exception.NovaException")


@intercept("down_cell", r"^nova GET .*/os-server-groups")
def show_groups(request: Request, proceed: Proceed) -> Reply:
    reply = proceed(request)
    for group in reply.body.get("server_groups") or filter(None, [reply.body.get("server_group")]):
        if any(map(request.cloud[HIDDEN].get, request.cloud[GROUPS][group["id"]]["members"])):
            raise _unexpected("oslo_db.exception.DBConnectionError")
    return reply
