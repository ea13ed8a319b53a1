import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud import call_errors

from tests.unit.cloud.conftest import QUICK
from tests.unit.cloud.stub import DROP, Reply

LIST, CREATE = "GET /neutron/v2.0/ports", "POST /neutron/v2.0/ports"


def neutron_error(kind, message):
    return {"NeutronError": {"type": kind, "message": message}}


@pytest.mark.parametrize(
    ("status", "body", "error_class", "words"),
    [
        (409, neutron_error("PortInUse", "It is in use."), call_errors.Conflict, "It is in use."),
        (409, neutron_error("OverQuota", "Too many."), call_errors.OverQuota, "Too many."),
        (
            403,
            {"forbidden": {"message": "Quota exceeded for cores"}},
            call_errors.OverQuota,
            "Quota exceeded for cores",
        ),
        (403, {"faultstring": "Quota has been met for Pool"}, call_errors.OverQuota, "Quota has been met for Pool"),
        (413, {"overLimit": {"message": "Too large."}}, call_errors.OverQuota, "Too large."),
        (
            403,
            {"forbidden": {"message": "Policy forbids os-quota-sets"}},
            call_errors.CloudError,
            "Policy forbids os-quota-sets",
        ),
        (400, "plain\n words", call_errors.CloudError, "plain words"),
        (
            404,
            "<html><head><title>x</title></head><h1>Gone</h1><p>for &amp; ever</html>",
            call_errors.NotFound,
            "Gone for & ever",
        ),
        (501, None, call_errors.CloudError, "Not Implemented"),
    ],
)
def test_a_refusal_is_classified_quoted_and_not_repeated(stub, client, status, body, error_class, words):
    stub.on(LIST, Reply(status, body))
    with pytest.raises(call_errors.CloudError) as caught:
        client.network.get("/ports")
    assert type(caught.value) is error_class
    assert str(caught.value) == f"Neutron answered {status} to GET /ports: {words}"
    assert len(stub.calls(LIST)) == 1


def test_404_is_an_answer_to_find_and_delete(stub, client):
    stub.on("DELETE /neutron/v2.0/ports/a", Reply(204))
    assert client.network.find("/ports/b") is None
    client.gate.allow(["delete"], [("network", "ports", id) for id in "ab"])
    assert (client.network.delete("/ports/a"), client.network.delete("/ports/b")) == (True, False)


def test_a_404_of_discovery_does_not_pass_for_a_missing_server(stub, client):
    stub.on("GET /nova/v2.1/", Reply(404))
    with pytest.raises(call_errors.CloudError, match="Nova is not at"):
        client.compute.find("/servers/a")


def test_a_repeatable_call_rides_out_every_kind_of_outage(stub, client):
    stub.on(CREATE, Reply(500), DROP, Reply(429), Reply(401), Reply(503, "<html>down</html>"), {"port": 1})
    assert client.network.post("/ports", {}, repeatable=True) == {"port": 1}


@pytest.mark.parametrize("answer", [Reply(500), Reply(503), Reply(504), DROP, Reply(201, '{"port": {"id"')])
def test_a_create_that_may_have_happened_is_not_sent_again(stub, client, answer):
    stub.on(CREATE, answer, {"port": 1})
    with pytest.raises(call_errors.OutcomeUnknown):
        client.network.post("/ports", {})
    assert len(stub.calls(CREATE)) == 1


def test_a_create_whose_reply_is_late_is_not_sent_again(stub, log_in):
    client, release = log_in({**stub.options(), "api_timeout": 0.5}), threading.Event()
    stub.on(CREATE, lambda _: release.wait() and DROP)
    with pytest.raises(call_errors.OutcomeUnknown, match="timed out"):
        client.network.post("/ports", {})
    release.set()


def test_a_create_that_was_turned_away_is_sent_again(stub, client):
    stub.on(CREATE, Reply(429), Reply(401), Reply(401), Reply(401), {"port": 1})
    assert client.network.post("/ports", {}) == {"port": 1}
    assert [seen.headers["X-Auth-Token"][-1] for seen in stub.calls(CREATE)] == list("11234")


def test_a_create_that_never_connected_is_tried_for_the_outage(stub, log_in, closed_url):
    stub.endpoints["network"] = closed_url
    with pytest.raises(call_errors.Unavailable, match=r"Connection refused\. It was tried for"):
        log_in(pace=replace(QUICK, outage=0.05)).network.post("/ports", {})


def test_an_earlier_refused_connection_does_not_make_a_lost_reply_look_safe(stub, log_in, closed_url):
    stub.endpoints["image"] = closed_url
    stub.on(CREATE, DROP, {"port": 1})
    client = log_in()
    try:
        client.image.get("/images", retries=False)
    except call_errors.Unavailable:
        with pytest.raises(call_errors.OutcomeUnknown):
            client.network.post("/ports", {})
    assert len(stub.calls(CREATE)) == 1


def test_retry_after_is_honoured(stub, client):
    stub.on(LIST, Reply(429, headers={"Retry-After": 7}), {})
    pauses = []
    client.sleep = pauses.append
    client.network.get("/ports")
    assert 7 <= pauses[0] < 8


def test_a_retry_after_beyond_the_outage_fails_at_once(stub, client):
    stub.on(LIST, Reply(429, headers={"Retry-After": "Fri, 01 Jan 2999 00:00:00 GMT"}))
    with pytest.raises(call_errors.Unavailable, match="left alone"):
        client.network.get("/ports")


def test_without_retries_an_outage_fails_at_once(stub, client):
    stub.on(LIST, Reply(503), {})
    with pytest.raises(call_errors.Unavailable):
        client.network.request("GET", "/ports", retries=False)


def test_many_calls_with_an_expired_token_cause_one_login(stub, client):
    together = threading.Barrier(8)

    def answer(seen):
        if seen.headers["X-Auth-Token"] != "token-1":
            return {}
        together.wait(20)
        return Reply(401)

    stub.on(LIST, answer)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(client.network.get, ["/ports"] * 8)) == [{}] * 8
    assert len(stub.calls("POST /v3")) == 2


def test_endless_401s_end(stub, client):
    stub.on(LIST, Reply(401))
    with pytest.raises(call_errors.NotAuthenticated, match="refused a new token too"):
        client.network.get("/ports")


def test_a_token_alone_cannot_be_renewed(stub, log_in):
    client = log_in(stub.options(token="given"))
    stub.on("POST /v3/auth/tokens", Reply(404))
    stub.on(LIST, Reply(401))
    with pytest.raises(call_errors.NotAuthenticated, match="a token alone cannot be renewed"):
        client.network.get("/ports")


@pytest.mark.parametrize(("newest", "sent"), [("2.104", "compute 2.85"), ("2.9", "compute 2.9"), ("", None)])
def test_the_microversion_is_discovered_once(stub, client, newest, sent):
    stub.on("GET /nova/v2.1/", {"version": {"version": newest}})
    for services in (client, client.unguarded):
        services.compute.find("/servers/a")
    assert [seen.headers["OpenStack-API-Version"] for seen in stub.calls("GET /nova")] == [None, sent, sent]
    assert client.compute.supports("2.85") == (newest == "2.104")


def test_a_microversion_that_the_cloud_lacks_is_refused(client):
    with pytest.raises(call_errors.Unsupported, match=r"3\.99 of Cinder, and the cloud's goes up to 3\.71"):
        client.volume.get("/volumes", version="3.99")


def page(*ids, after=None):
    links = [{"rel": "next", "href": f"/behind/a/proxy?limit=2&marker={after}"}] if after else []
    return {"ports": [{"id": id} for id in ids], "ports_links": links}


def test_pages_are_followed_with_the_filters(stub, client):
    stub.on(LIST, page("a", "b", after="b"), page("c"))
    assert [port["id"] for port in client.network.list("/ports", "ports", params={"name": "x"})] == list("abc")
    assert stub.calls(LIST)[1].query == {"name": "x", "limit": "2", "marker": "b"}


def test_a_list_starts_over_when_its_marker_is_deleted(stub, client):
    stub.on(LIST, page("a", "b", after="b"), Reply(404), page("a", "c"))
    assert [port["id"] for port in client.network.list("/ports", "ports")] == list("ac")


def test_glance_pages_are_followed(stub, client):
    stub.on(
        "GET /glance/v2/images", {"images": [{"id": "a"}], "next": "/v2/images?marker=a"}, {"images": [{"id": "b"}]}
    )
    assert [image["id"] for image in client.image.list("/images", "images")] == list("ab")
    assert [call.query.get("marker") for call in stub.calls("GET /glance/v2/images")] == [None, "a"]


def test_extensions_are_read_once(stub, client):
    stub.on("GET /neutron/v2.0/extensions", {"extensions": [{"alias": "trunk"}]})
    assert (client.has_extension("trunk"), client.has_extension("qos")) == (True, False)
    assert len(stub.calls("GET /neutron")) == 1


def test_after_cancellation_only_unguarded_writes_start(stub, client):
    stub.on(CREATE, {})
    client.cancelled.set()
    with pytest.raises(call_errors.Interrupted):
        client.network.post("/ports", {})
    with pytest.raises(call_errors.Interrupted):
        client.sleep(600)
    assert not stub.calls(CREATE)
    assert client.unguarded.network.post("/ports", {}) == {}


def test_the_guard_stops_a_write_between_attempts(stub, client):
    def guard():
        if stub.calls(CREATE):
            raise call_errors.Interrupted("lost the lock")

    client.guard = guard
    stub.on(CREATE, Reply(429), {})
    with pytest.raises(call_errors.Interrupted, match="lost the lock"):
        client.network.post("/ports", {})
    assert client.network.find("/ports/a") is None
    assert client.unguarded.network.post("/ports", {}) == {}


def test_the_deadline_ends_retries_and_keeps_the_clouds_words(stub, client):
    stub.on(LIST, Reply(503, "maintenance"))
    client.deadline = time.monotonic()
    with pytest.raises(call_errors.TimedOut, match="maintenance"):
        client.network.get("/ports")


def test_calls_in_flight_are_bounded_and_connections_reused(stub, log_in):
    client, full, inside, peaks = log_in(concurrency=12), threading.Barrier(12), set(), []

    def answer(seen):
        inside.add(seen.port)
        peaks.append(len(inside))
        with contextlib.suppress(threading.BrokenBarrierError):
            full.wait(20)
        inside.remove(seen.port)
        return {}

    stub.on(LIST, answer)
    with ThreadPoolExecutor(48) as pool:
        list(pool.map(client.network.get, ["/ports"] * 48))
    assert max(peaks) == len({seen.port for seen in stub.calls(LIST)}) == 12
