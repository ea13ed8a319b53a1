"""Heat's custom constraints: those that need no cloud, and the names of those that do."""

from __future__ import annotations

import datetime
import ipaddress
import json
import re
from collections.abc import Callable, Mapping

_CLOUD = {
    "barbican": "container secret",
    "blazar": "reservation",
    "cinder": "backup qos_specs snapshot volume vtype",
    "designate": "zone",
    "glance": "image",
    "ironic": "node portgroup",
    "keystone": "domain group project region role service user",
    "magnum": "cluster_template",
    "manila": "share_network share_snapshot share_type",
    "mistral": "workflow",
    "neutron": "address_scope flow_classifier network port port_pair port_pair_group qos_policy router "
    "security_group segment subnet subnetpool",
    "neutron.lbaas": "listener loadbalancer pool provider",
    "neutron.taas": "tap_flow tap_service",
    "nova": "flavor host keypair network server",
    "octavia": "availabilityzone availabilityzoneprofile flavor flavorprofile l7policy listener loadbalancer pool",
    "trove": "flavor",
    "zaqar": "queue",
}
NEED_A_CLOUD = frozenset(f"{service}.{name}" for service, names in _CLOUD.items() for name in names.split())

_LONGEST_DNS_NAME = 255
_MAC = re.compile(
    r"(?i)[0-9a-f]{1,2}([:-])([0-9a-f]{1,2}\1){4}[0-9a-f]{1,2}|[0-9a-f]{1,4}([:.-])[0-9a-f]{1,4}\3[0-9a-f]{1,4}"
    r"|[0-9a-f]{5,6}[:-][0-9a-f]{5,6}|[0-9a-f]{11,12}"
)
_CRON_FIELD = re.compile(
    r"(?i)(?:[0-9*?lw#/,-]|jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|mon|tue|ed|thu|fri|sat|sun)+"
)
_CRON_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7), (0, 59), (1970, 2099))


def _ip(text: str) -> bool:
    return ipaddress.ip_address(text) is not None


def _cidr(text: str) -> bool:
    return "/" in text and ipaddress.ip_network(text, strict=False) is not None


def _dns_name(text: str) -> bool:
    name = text.removesuffix(".")
    labels = name.split(".")
    return not text or (
        len(name) <= _LONGEST_DNS_NAME
        and all(re.fullmatch(r"(?!-)[a-z0-9-]{1,63}(?<!-)", label) for label in labels)
        and not (text.endswith(".") and len(labels) > 1 and labels[-1].isdigit())
    )


def moment(text: str) -> datetime.datetime:
    partial = re.fullmatch(r"(\d{4})(?:-(\d\d?))?", text)
    time = datetime.datetime.fromisoformat(f"{partial[1]}-{partial[2] or 1:0>2}-01" if partial else text)
    return time if time.tzinfo else time.replace(tzinfo=datetime.UTC)


def _cron(text: str) -> bool:
    fields = text.split()
    if not text or re.fullmatch("@(yearly|annually|monthly|weekly|daily|midnight|hourly)", text):
        return True
    return 5 <= len(fields) <= len(_CRON_RANGES) and all(
        _CRON_FIELD.fullmatch(field) and all(low <= int(each) <= high for each in re.findall(r"(?<![/#\d])\d+", field))
        for field, (low, high) in zip(fields, _CRON_RANGES, strict=False)
    )


def _timezone(text: str) -> bool:
    import zoneinfo

    return not text or zoneinfo.ZoneInfo(text) is not None


def _json(text: str) -> bool:
    json.loads(text or "null")
    return True


LOCAL: Mapping[str, tuple[str, Callable[[str], bool]]] = {
    "ip_addr": ("an IP address", _ip),
    "net_cidr": ("a network in CIDR form", _cidr),
    "ip_or_cidr": ("an IP address or a CIDR", lambda text: _cidr(text) or _ip(text)),
    "mac_addr": ("a MAC address", lambda text: bool(_MAC.fullmatch(text))),
    "dns_name": ("a DNS name in small letters", _dns_name),
    "rel_dns_name": (
        "a DNS name without a final dot",
        lambda text: not text.endswith(".") and len(text) <= _LONGEST_DNS_NAME - 3 and _dns_name(text),
    ),
    "dns_domain": ("a DNS name with a final dot", lambda text: not text or (text.endswith(".") and _dns_name(text))),
    "iso_8601": ("an ISO 8601 time", lambda text: bool(moment(text))),
    "expiration": (
        "an ISO 8601 time in the future",
        lambda text: not text or moment(text.strip()) > datetime.datetime.now(datetime.UTC),
    ),
    "cron_expression": ("a cron expression", _cron),
    "timezone": ("the name of a time zone", _timezone),
    "json_string": ("valid JSON", _json),
}


def holds(name: str, value: object) -> bool:
    try:
        return isinstance(value, str) and LOCAL[name][1](value)
    except (ValueError, LookupError, OSError, RecursionError):
        return False
