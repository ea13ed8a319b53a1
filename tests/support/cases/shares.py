"""Manila's types."""

from operator import itemgetter

from tests.support.dns_and_shares import clients, deny, listed, manila, rule, share_types, shares
from tests.support.hot import own_network, ref, resource
from tests.support.type_cases import OURS, Case


def with_clients(project):
    return [each | {"clients": clients(project, each["id"])} for each in shares(project)]


def with_services(project):
    def types(network):
        found = manila(project, f"GET /security-services?share_network_id={network['id']}")["security_services"]
        return sorted(each["name"] for each in found)

    return [each | {"services": types(each)} for each in listed(project, "share-networks")]


def changing(noun: str, **changes):
    return lambda project, found: manila(project, f"PUT /{noun.replace('_', '-')}s/{found['id']}", {noun: changes})


DIRECTORIES = {name: resource("Manila::SecurityService", name=name, type="ldap") for name in ("old", "new")}
SPECS = {"driver_handles_share_servers": "False", "snapshot_support": "True"}
CASES = [
    Case(
        "Manila::Share",
        {"share_protocol": "NFS", "size": 1, "name": "a", "metadata": {"a": 1}}
        | {"access_rules": [rule("10.1.0.0/24"), rule("10.2.0.1")]},
        {"name": "b", "metadata": {"b": 2}, "access_rules": [rule("10.1.0.0/24", "ro"), rule("10.3.0.1")]},
        *("update", "manila POST .*/shares$", with_clients, itemgetter("name", "metadata", "clients")),
        (
            ("a", {"a": "1"}, {"10.1.0.0/24": "rw", "10.2.0.1": "rw"}),
            ("b", {"b": "2"}, {"10.1.0.0/24": "ro", "10.3.0.1": "rw"}),
        ),
        lambda project, found: deny(project, found["id"], "10.3.0.1"),
        needs="sharev2",
    ),
    Case(
        "Manila::ShareNetwork",
        {"name": "a", "neutron_subnet": ref("subnet"), "security_services": [ref("old")]},
        {"name": "b", "security_services": [ref("new")]},
        *("update", "manila POST .*/share-networks$", with_services, itemgetter("name", "services")),
        *((("a", ["old"]), ("b", ["new"])), changing("share_network", name="c")),
        around=own_network() | DIRECTORIES,
        needs="sharev2",
    ),
    Case(
        "Manila::SecurityService",
        {"type": "kerberos", "user": "svc", "password": "first-password", "domain": "example.org"},
        {"password": "second-password", "domain": None},
        *("update", "manila POST .*/security-services$"),
        lambda project: [each for each in listed(project, "security-services") if each["type"] == "kerberos"],
        *(itemgetter("password", "domain"), (("first-password", "example.org"), ("second-password", None))),
        changing("security_service", password="third-password"),
        needs="sharev2",
    ),
    Case(
        "Manila::ShareType",
        {"name": OURS, "is_public": False, "driver_handles_share_servers": False, "extra_specs": {"a": 1}},
        {"extra_specs": {"b": 2}, "snapshot_support": False},
        *("update", "manila POST .*/types$", share_types, itemgetter("extra_specs")),
        (SPECS | {"a": "1"}, SPECS | {"b": "2", "snapshot_support": "False"}),
        lambda project, found: manila(project, f"POST /types/{found['id']}/extra_specs", {"extra_specs": {"b": "3"}}),
        admin=True,
        needs="sharev2",
    ),
]
