"""What the types rely on in Aodh."""

import json

import pytest

from tests.support.alarms import NOWHERE, alarms, ask, edit

EVENT = {"name": "a", "type": "event", "event_rule": {}}
TYPE = "gnocchi_aggregation_by_resources_threshold"
RULE = {"metric": "cpu", "resource_type": "instance", "query": '{"=": {"server_group": "a"}}', "threshold": 1}


@pytest.fixture(autouse=True)
def aodh(project):
    project.need("alarming")
    yield
    for each in alarms(project):
        ask(project, "DELETE", f"/v2/alarms/{each['id']}")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"name": "a", "type": "threshold", "threshold_rule": {}}, "Unknown attribute for argument data: threshold_r"),
        ({"name": "a", "type": TYPE, f"{TYPE}_rule": RULE}, "aggregation_method. Value: 'None'. Mandatory field"),
        (EVENT | {"alarm_actions": ["up"]}, "Unsupported action up"),
    ],
)
def test_refusal(project, body, words):
    reply = ask(project, "POST", "/v2/alarms", body, raise_exc=False)
    assert reply.status_code == 400 and words in reply.json()["error_message"]["faultstring"]


def test_put_resets_what_it_leaves_out(project):
    window = {"name": "n", "start": "0 1 * * *", "duration": 5}
    given = EVENT | {"state": "alarm", "ok_actions": [f"{NOWHERE}/?"], "time_constraints": [window]}
    made = ask(project, "POST", "/v2/alarms", given).json()
    assert (made["state"], made["ok_actions"]) == ("alarm", [f"{NOWHERE}/"])
    filled_in = {"timezone": "", "description": "Time constraint at 0 1 * * * lasting for 5 seconds"}
    assert made["time_constraints"] == [window | filled_in]
    after = ask(project, "PUT", f"/v2/alarms/{made['alarm_id']}", EVENT).json()
    assert (after["state"], after["ok_actions"]) == ("insufficient data", [])
    assert made["evaluate_timestamp"] and not after.get("evaluate_timestamp")
    assert after["description"] == "Alarm when * event occurred."


def test_each_write_wraps_a_members_query(project):
    body = {"name": "a", "type": TYPE, "enabled": False, f"{TYPE}_rule": RULE | {"aggregation_method": "mean"}}
    made = edit(project, ask(project, "POST", "/v2/alarms", body).json())
    outer, rest = json.loads(made[f"{TYPE}_rule"]["query"])["and"]
    assert outer["or"][0] == {"=": {"created_by_project_id": project.id}}
    assert rest == {"and": [outer, json.loads(RULE["query"])]}
