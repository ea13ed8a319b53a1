"""Servers as hosts: their names, groups and addresses."""

import pytest
from ansible_collections.hearth.openstack.plugins.plugin_utils.hosts import hosts_of


def address(ip, kind="fixed"):
    return {"addr": ip, "version": 6 if ":" in ip else 4, "OS-EXT-IPS:type": kind}


def test_hosts_are_named_by_address_and_join_every_group_around_them():
    servers = [
        {"address": "zones/10/web/0/box", "group": "zones/10/web"},
        {"address": "zones/2/box", "group": "zones"},
        {"address": "tier/db", "group": None},
    ]
    assert [(host["name"], host["groups"]) for host in hosts_of("my-shop", servers)] == [
        ("my-shop.tier.db", ["my_shop"]),
        ("my-shop.zones.2.box", ["my_shop", "my_shop_zones"]),
        ("my-shop.zones.10.web.0.box", ["my_shop", "my_shop_zones", "my_shop_zones_10_web"]),
    ]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({}, "203.0.113.9"),
        ({"floating": False}, "10.0.0.5"),
        ({"network": "front"}, "10.0.0.5"),
        ({"network": "back", "floating": False}, "10.1.0.5"),
        ({"network": "elsewhere"}, "203.0.113.9"),
    ],
)
def test_choice_of_address(choice, expected):
    addresses = {
        "front": [address("fd00::5"), address("10.0.0.5")],
        "back": [address("10.1.0.5"), address("203.0.113.9", "floating")],
    }
    assert hosts_of("a", [{"address": "web", "addresses": addresses}], **choice)[0]["ansible_host"] == expected
