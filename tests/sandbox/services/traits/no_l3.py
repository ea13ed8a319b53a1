"""A Neutron whose `service_plugins` lack the router: see `neutron/extensions/l3.py`."""

from ...web import Proceed, Refusal, Reply, Request, intercept
from ..neutron.routers import FLOATING_IPS, ROUTERS

ABSENT = {*ROUTERS.extensions, *FLOATING_IPS.extensions}


@intercept("no_l3", r"^neutron \w+ /v2\.0/(routers|floatingips)\b")
def no_such_path(request: Request, proceed: Proceed) -> Reply:
    raise Refusal(404, "The resource could not be found.", "HTTPNotFound")


@intercept("no_l3", r"^neutron GET /v2\.0/extensions")
def fewer_extensions(request: Request, proceed: Proceed) -> Reply:
    reply = proceed(request)
    if "extensions" in reply.body:
        return Reply(200, {"extensions": [each for each in reply.body["extensions"] if each["alias"] not in ABSENT]})
    if (alias := reply.body["extension"]["alias"]) in ABSENT:
        raise Refusal(404, f"Extension with alias {alias} does not exist", "HTTPNotFound")
    return reply


@intercept("no_l3", r"^neutron GET /v2\.0/quotas/")
def fewer_quotas(request: Request, proceed: Proceed) -> Reply:
    quotas = proceed(request).body["quota"]
    return Reply(200, {"quota": {name: each for name, each in quotas.items() if name not in ("router", "floatingip")}})
