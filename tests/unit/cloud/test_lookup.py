from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Unsupported
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.lookup import (
    Ambiguous,
    Lookups,
    NoSuchObject,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.quotas import Quota, read_quotas

from tests.unit.cloud.stub import Reply

NETWORKS = "GET /neutron/v2.0/networks"
UUID = "0b0e8a4c-1111-4222-8333-444455556666"


def networks(stub, *items):
    def answer(seen):
        filters = {key: value for key, value in seen.query.items() if key != "limit"}
        return {"networks": [item for item in items if all(str(item[key]).lower() == filters[key] for key in filters)]}

    stub.on(NETWORKS, answer)


def network(id, name, project="p1", shared=False):
    return {"id": id, "name": name, "project_id": project, "shared": shared}


def test_many_threads_share_one_filtered_call(stub, client):
    networks(stub, network("a", "web"), network("b", "db"))
    lookups = Lookups(client)
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: lookups.find("network", "web")["id"], range(50))) == {"a"}
    assert lookups.get("network", "a")["name"] == "web"
    assert [seen.query for seen in stub.calls("GET /neutron")] == [{"name": "web"}]


def test_an_id_is_fetched_and_a_name_may_look_like_one(stub, client):
    networks(stub, network("a", UUID))
    assert Lookups(client).find("network", UUID)["id"] == "a"
    stub.on(f"{NETWORKS}/{UUID}", {"network": network(UUID, "web")})
    assert Lookups(client).find("network", UUID)["id"] == UUID


def test_a_miss_suggests_and_is_remembered_until_a_write(stub, client):
    networks(stub, network("a", "private"))
    lookups = Lookups(client)
    for _ in range(3):
        with pytest.raises(NoSuchObject, match="Did you mean 'private'"):
            lookups.find("network", "privat")
    assert len(stub.calls(NETWORKS)) == 2
    networks(stub, network("b", "privat"))
    client.gate.allow(["delete"], [("network", "ports", "a")])
    client.network.delete("/ports/a")
    assert lookups.find("network", "privat")["id"] == "b"


def test_an_empty_name_matches_nothing(stub, client):
    networks(stub, network("a", ""))
    with pytest.raises(NoSuchObject):
        Lookups(client).find("network", "")


def test_forget_makes_it_ask_again(stub, client):
    lookups = Lookups(client)
    for id in "ab":
        networks(stub, network(id, "web"))
        assert lookups.find("network", "web")["id"] == id
        lookups.forget("network", "web")


def test_twins_are_listed_but_an_admin_gets_the_own_one(stub, log_in):
    networks(stub, network("a", "web", project="other"), network("b", "web"))
    with pytest.raises(Ambiguous, match="a, b"):
        Lookups(log_in()).find("network", "web")
    stub.roles = ["admin"]
    assert Lookups(log_in()).find("network", "web")["id"] == "b"


def test_flavors_cost_one_list_and_a_hidden_one_is_found_by_id(stub, client):
    stub.on("GET /nova/v2.1/flavors/detail", {"flavors": [{"id": "1", "name": "tiny"}, {"id": "2", "name": "1"}]})
    stub.on("GET /nova/v2.1/flavors/9", {"flavor": {"id": "9", "name": "retired"}})
    lookups = Lookups(client)
    assert [lookups.find("flavor", name)["id"] for name in ("tiny", 1, "2", "9")] == ["1", "1", "2", "9"]
    assert len(stub.calls("GET /nova/v2.1/flavors")) == 2


def test_a_servers_name_is_no_pattern(stub, client):
    stub.on("GET /nova/v2.1/servers/detail", {"servers": [{"id": "a", "name": "a(1"}, {"id": "b", "name": "ab1"}]})
    assert Lookups(client).find("server", "a(1")["id"] == "a"
    assert stub.seen[-1].query == {"name": "^a.1$"}


def test_a_volume_is_found_where_cinder_allows_no_filter(stub, client):
    volumes = {"volumes": [{"id": "a", "name": "data"}, {"id": "b", "name": "logs", "metadata": {"k": "v", "l": "w"}}]}
    stub.on("GET /cinder/v3/p1/volumes/detail", lambda seen: Reply(400, "Invalid filters") if seen.query else volumes)
    assert Lookups(client).find("volume", "logs")["id"] == "b"
    for _ in range(2):
        assert (
            client.volume.list("/volumes/detail", "volumes", params={"metadata": '{"k": "v"}'})
            == volumes["volumes"][1:]
        )
    assert len([seen for seen in stub.calls("GET /cinder") if seen.query]) == 2


def test_a_missing_extension_is_named(client):
    with pytest.raises(Unsupported, match="lacks the extension 'qos'"):
        Lookups(client).find("qos_policy", "gold")


def test_the_only_network_is_an_own_or_a_shared_one(stub, client):
    others, shared = network("a", "theirs", project="other"), network("b", "common", project="other", shared=True)
    networks(stub, others)
    with pytest.raises(NoSuchObject):
        Lookups(client).only_network()
    networks(stub, others, shared)
    assert Lookups(client).only_network() == shared
    networks(stub, others, shared, network("c", "mine"))
    with pytest.raises(Ambiguous, match=r"common \(b\), mine \(c\)"):
        Lookups(client).only_network()


def test_constraints(stub, client):
    stub.on("GET /nova/v2.1/os-keypairs/my%20key", {"keypair": {"name": "my key"}})
    stub.on("GET /nova/v2.1/os-keypairs", {"keypairs": [{"keypair": {"name": "my key"}}]})
    stub.on(NETWORKS, Reply(403))
    lookups = Lookups(client)
    assert lookups.check_constraint("nova.keypair", "my key")
    assert lookups.check_constraint("nova.keypair", "")
    assert not lookups.check_constraint("trove.flavor", "x")
    assert not lookups.check_constraint("neutron.network", "x")
    with pytest.raises(NoSuchObject, match="Did you mean 'my key'"):
        lookups.check_constraint("nova.keypair", ["my key", "my kay"])


def test_quotas_count_reservations_and_leave_out_the_unlimited_and_unreadable(stub, client):
    nova = {"cores": {"in_use": 3, "reserved": 1, "limit": 10}, "ram": {"in_use": 1, "limit": -1}}
    stub.on("GET /nova/v2.1/os-quota-sets/p1/detail", {"quota_set": nova})
    stub.on("GET /neutron/v2.0/quotas/p1/details", Reply(503))
    assert read_quotas(client, ["cores", "ram", "instances", "ports"]) == {"cores": Quota(4, 10)}
    assert [len(stub.calls(f"GET /{name}/")) for name in ("nova/v2.1/os-quota-sets", "neutron", "cinder")] == [1, 1, 0]


def test_keys_are_counted_by_listing_them(stub, client):
    stub.on("GET /nova/v2.1/os-quota-sets/p1/detail", {"quota_set": {"key_pairs": {"in_use": 0, "limit": 5}}})
    stub.on("GET /nova/v2.1/os-keypairs", {"keypairs": [{}, {}]})
    assert read_quotas(client, ["key_pairs"]) == {"key_pairs": Quota(2, 5)}
