"""A port's security groups, which filter nothing unless its port security is on."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...cloud.kinds import NETWORKS, SECURITY_GROUPS
from ...errors import HearthError
from ...model.resource import Resource
from ...model.schema import Invalid, Properties
from ...model.updates import value_to_send, values_given
from ...values import is_known

SECURED = "port_security_enabled"


def names_groups(given: Properties) -> bool:
    """A value that is not known yet may turn out to be null, unless it is the id of a resource."""
    groups = given["security_groups"]
    return isinstance(groups, list) and any(is_known(each) or each.source for each in groups)


def _asked(given: Properties) -> object:
    specs = given.get("value_specs")
    return specs.get(SECURED, given[SECURED]) if isinstance(specs, dict) else given[SECURED]


def _network_is_secured(port: Resource) -> bool:
    """A new port has its network's value, unless the template gives one."""
    id = port.properties["network"]
    planned = port.outlook.planned.get(("network", id))
    if planned and (planned.live is None or SECURED in planned.changed):
        return _asked(planned.properties) is not False
    network = port.cache.get(NETWORKS, id) if isinstance(id, str) else None
    return bool((network or {}).get(SECURED, True))


def _is_left_to_network(port: Resource) -> bool:
    """The template has stopped giving a value."""
    return _asked(port.properties) is None and any(each is not None for each in values_given(port, SECURED))


def is_to_be_reset(port: Resource) -> bool:
    now = (port.live or {}).get(SECURED)
    return now is not None and not port.undoing and _is_left_to_network(port) and now != _network_is_secured(port)


def check_groups_filter(port: Resource) -> None:
    is_written = port.record.id is None or port.changed & {"security_groups", SECURED}
    stays_on = (port.live or {}).get(SECURED) and SECURED not in port.changed
    is_silent = _asked(port.properties) is None
    if is_written and is_silent and not stays_on and names_groups(port.properties) and not _network_is_secured(port):
        raise Invalid(
            f"its network has port security off, so its security_groups would filter nothing. "
            f"Give the port {SECURED}: true",
            "security_groups",
        )


def amend_security(port: Resource, body: Body) -> None:
    """Completes the body of an update: Neutron wants the groups and the switch to agree."""
    was_on = port.body.get(SECURED, True)
    gives_groups = "security_groups" in body and bool(port.properties["security_groups"])
    is_due = SECURED in port.changed or (gives_groups and not was_on)
    if is_due and _asked(port.properties) is None and SECURED not in body:
        body[SECURED] = _network_is_secured(port)
    secured = body.get(SECURED, was_on)
    if not secured and gives_groups:
        raise HearthError("its port security is off, so its security_groups would filter nothing")
    if not secured and port.body["security_groups"]:
        body["security_groups"] = []
    elif not secured:
        body.pop("security_groups", None)
    elif "security_groups" in body or not was_on:
        body["security_groups"] = value_to_send(port, "security_groups")
        if body["security_groups"] is None:
            default = SECURITY_GROUPS.search(port.cloud, name="default", project_id=port.body["project_id"])
            body["security_groups"] = [group["id"] for group in default]
