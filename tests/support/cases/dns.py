"""Designate's types."""

from operator import itemgetter

from tests.support.dns_and_shares import DOMAIN, designate, path_of, record_sets, zone, zones
from tests.support.hot import ref
from tests.support.type_cases import Case

OTHER_DOMAIN = {"list_join": ["-", ["other", DOMAIN]]}

CASES = [
    Case(
        "Designate::Zone",
        {"name": OTHER_DOMAIN, "email": "a@example.org", "description": "d" * 160, "attributes": {"tier": 1}},
        {"email": "b@example.org", "ttl": 60},
        *("update", "designate POST .*/zones$"),
        lambda project: [each for each in zones(project) if each["name"].startswith("other-")],
        *(itemgetter("email", "ttl"), (("a@example.org", 3600), ("b@example.org", 60))),
        lambda project, found: designate(project, f"PATCH /zones/{found['id']}", {"ttl": 5}),
        needs="dns",
    ),
    Case(
        "Designate::RecordSet",
        {"name": "www", "zone": ref("zone"), "type": "A", "records": ["192.0.2.1", "192.0.2.2"]},
        {"records": ["192.0.2.2", "192.0.2.3"], "ttl": 60},
        *("update", "designate POST .*/recordsets$", record_sets),
        lambda found: (sorted(found["records"]), found["ttl"]),
        ((["192.0.2.1", "192.0.2.2"], None), (["192.0.2.2", "192.0.2.3"], 60)),
        lambda project, found: designate(project, f"PUT {path_of(found)}", {"records": ["192.0.2.9"]}),
        around={"zone": zone()},
        needs="dns",
    ),
]
