"""What an operator reads: the list, one stack, its events, its outputs and its history."""

import json
import re

import pytest

from tests.ansible.plays import role
from tests.support.hot import attr, group, hot, param, port, ref, resource, server, site
from tests.support.project import until
from tests.support.stacks import InProcess

HIDDEN = {"type": "string", "hidden": True}


def report(stack, view, **options) -> list[str]:
    return stack.call("stack_info", view=view, **options).unchanged().returned["report"].splitlines()


def row(lines, first) -> list[str]:
    [found] = [cells for line in lines if (cells := re.split(r" {2,}", line.strip()))[0] == first]
    return found


def test_list_costs_the_same_calls_for_many_stacks_and_needs_no_passphrase(stack, project):
    def calls() -> int:
        before = len(project.calls())
        report(stack, "list", name=None)
        return len(project.calls()) - before

    stack.deploy(hot(a=resource("Heat::None"), b=resource("Heat::None"))).succeeded()
    for_one = calls()
    others = [InProcess(project, stack.scratch, name) for name in ("Größe 1", "locked", "waiting")]
    others[0].deploy(hot()).succeeded()
    others[1].deploy(hot(), state_passphrase="open sesame").succeeded()
    others[2].deploy(hot(a=resource("Heat::None")), finalize=False, tags=["blue"]).succeeded()
    assert calls() == for_one <= 8
    lines = report(stack, "list", name=None)
    assert len(lines) == 5 and {line.index("CREATE_") for line in lines[1:]} == {lines[0].index("STATUS")}
    assert row(lines, "app")[1:4] == ["CREATE_COMPLETE", "1", "2"]
    assert row(lines, "waiting")[-1] == "waits for its commit"
    for chosen in ({"tags": ["blue"]}, {"status": "in_progress"}):
        assert [line.split()[0] for line in report(stack, "list", name=None, **chosen)[1:]] == ["waiting"]
    for other in others:
        other.delete(state_passphrase="open sesame").succeeded()


def test_list_opens_a_head_that_has_no_summary(stack, project):
    """As the first release wrote it, or as it is after a restore by hand."""
    stack.deploy(hot()).succeeded()
    swift = project.cloud.object_store
    [head] = [each["name"] for each in swift.get("/hearth?format=json").json() if each["name"].endswith("/head")]
    data = swift.get(f"/hearth/{head}").content
    swift.put(f"/hearth/{head}", data=data, headers={"Content-Type": "application/octet-stream"}, raise_exc=True)
    assert row(report(stack, "list", name=None), "app")[1] == "CREATE_COMPLETE"


def test_list_of_a_directory_and_of_nothing(stack, tmp_path):
    store = {"state_store": str(tmp_path / "state")}
    assert report(stack, "list", name=None, **store) == report(stack, "list", name=None) == ["No stacks."]
    stack.deploy(hot(), **store).succeeded()
    assert row(report(stack, "list", name=None, **store), "app")[1:3] == ["CREATE_COMPLETE", "1"]
    stack.delete(**store).succeeded()


def test_show_folds_a_group_but_not_the_member_in_trouble(stack, project):
    member = hot(port=port(), box=server("box", networks=[{"port": ref("port")}]))
    stack.deploy(hot(web=group(5, {"type": "member.yaml"}), none=group(0, port())), files={"member.yaml": member})
    facts = stack.call("stack_info").returned["stacks"][0]
    project.cloud.compute.delete(f"/servers/{facts['servers'][3]['id']}")
    until(lambda: len(project.all_servers()) == 4)
    lines = report(stack, "show")
    assert row(lines, "web")[1] == "group of 5" and row(lines, "none")[1] == "group of 0"
    folded, alone = (
        lines.index(next(line for line in lines if line.startswith(each))) for each in ("  [0-2,4]", "  3 ")
    )
    assert "ACTIVE" in lines[folded + 1] and lines[folded + 1].endswith("+3") and "MISSING" in lines[alone + 1]
    assert max(map(len, lines)) <= 120
    opened = report(stack, "show", address="web")
    assert all(any(each["id"] in line for line in opened) for each in facts["servers"])
    stack.call("stack_info", view="show", address="wep").failed("Did you mean 'web'")


def test_show_and_events_tell_of_a_run_that_failed(stack, project):
    stack.deploy(hot(first=port())).succeeded()
    with project.faults({"call": "neutron POST .*/ports$", "status": 403, "times": 99}):
        stack.deploy(hot(first=port(), web=group(4, port())), rollback=False, message="ticket 7").failed()
    text = " ".join(" ".join(report(stack, "show")).split())
    assert "UPDATE_FAILED, revision 1" in text and f"(deploy, by {project.name}, ticket 7) did not finish" in text
    assert row(report(stack, "list"), "app")[-1] == "unfinished"
    events = report(stack, "events")
    assert sum(" first " in line for line in events) == 1 and any("CREATE_FAILED" in line for line in events)
    assert any(line.endswith(f"by {project.name}: ticket 7") for line in events)
    last = report(stack, "events", limit="1")
    assert "earlier lines are left out" in last[0] and "UPDATE_FAILED" in last[2]
    assert [line.split()[-1] for line in report(stack, "events", address="first")[1:]] == [
        *("CREATE_IN_PROGRESS", "CREATE_COMPLETE")
    ]


def test_no_view_shows_a_secret_or_a_control_character(stack, project):
    template = hot(
        parameters={"word": HIDDEN, "pin": {"type": "number"}, "label": {"type": "string"}},
        port=port(name=param("word")),
        **{"x\x1b[2J": resource("Heat::None")},
        outputs={"word": param("word"), "pin": param("pin"), "text": "one\ntwo\x1b", "name": attr("port", "name")},
    )
    given = {"parameters": {"word": "s3cret-a", "label": "\u202e"}, "secret_parameters": {"pin": 271828}}
    stack.deploy(template, message="was s3cret-a\n\x1b[0m", **given).succeeded()
    stack.call("stack", parameters={"word": "s3cret-b"}).succeeded()
    lines = [line for view in ("list", "show", "events", "outputs", None) for line in report(stack, view)]
    compared = stack.call("stack_diff", base_revision=1).succeeded().returned
    assert not re.search("s3cret|271828", " ".join(lines) + json.dumps(compared))
    assert all(line.isprintable() for line in lines + compared["plan"].splitlines())
    assert report(stack, "outputs", output="word") == ["s3cret-b"]
    assert report(stack, "outputs", output="pin") == ["******"]
    assert report(stack, "outputs", output="text") == ["one", "two\\u001b"]
    stack.call("stack_info", view="outputs", output="wort").failed("Did you mean 'word'")


def test_wrong_questions_get_advice(stack):
    stack.deploy(hot()).succeeded()
    stack.call("stack_info", view="show", name="apq").failed("no stack 'apq'", "Did you mean 'app'")
    stack.call("stack_info", view="events", name=None).failed("hearth_name")
    stack.call("stack_info", view="events", limit="many").failed("limit")
    stack.call("stack_diff", base_revision=4).failed("no revision 4", "kept: 1")
    stack.call("stack_diff", base_revision="previous").failed("no revision before")
    stack.call("stack_diff", target_revision=1).failed("needs base_revision")
    stack.call("stack_diff", base_revision=1, **stack.inputs(hot())).failed("leave template")
    stack.call("stack", message="x" * 1001).failed("longer")


def test_history_keeps_who_began_a_run_and_why(stack, project, monkeypatch):
    parameters = {"label": {"type": "string"}, "word": HIDDEN, "same": {"type": "number", "default": 1}}
    stack.deploy(
        hot(parameters=parameters, ports=group(1, port(name=param("label")))), parameters={"label": "a", "word": "x"}
    )
    monkeypatch.setenv("JOB_ID", "17")
    stack.call("stack", parameters={"label": "b", "word": "y"}, message="ticket 4711", finalize=False).succeeded()
    monkeypatch.delenv("JOB_ID")
    stack.call("stack", state="finalized").succeeded()
    stack.call("stack_scale", group="ports", count=2).succeeded()
    stack.call("stack_rollback", revision=1, message="too slow").succeeded()
    history = stack.call("stack_info").returned["stacks"][0]["history"]
    assert [(each["by"], each["message"], each["changed_parameters"]) for each in history] == [
        (project.name, "", []),
        (f"{project.name} (job 17)", "ticket 4711", ["label", "word"]),
        (project.name, "", []),
        (project.name, "too slow", ["label", "word"]),
    ]


def test_two_revisions_differ_by_what_really_happened(stack, project):
    first = hot(old=port(), gone=port(), web=server("web"), box=server("box"), ports=group(1, port()))
    stack.deploy(first).succeeded()
    second = hot(new=port(), web=server("web"), box=server("crate"), ports=group(1, port()))
    stack.deploy(second, moved={"old": "new"}).succeeded()
    stack.call("stack_scale", group="ports", count=2).succeeded()
    stack.call("server_replace", server="web", message="disk errors").succeeded()
    whole = stack.call("stack_diff", base_revision="1").unchanged()
    assert whole.actions() == {"new": "move", "gone": "delete", "box": "update", "ports/1": "create", "web": "replace"}
    assert 'name: "box" -> "crate"' in whole.returned["plan"] and "disk errors" in whole.returned["plan"]
    assert stack.call("stack_diff", base_revision="previous").actions() == {"web": "replace"}
    assert stack.call("stack_diff", base_revision=3, target_revision=2).actions() == {"ports/1": "delete"}
    assert not stack.call("stack_diff", base_revision=4).returned["has_changes"]


@pytest.mark.sandbox_only
def test_playbook_prints_a_table_and_names_the_awx_job(playbook, stack, project):
    stack.deploy(site()).succeeded()
    job = ("-e", "awx_job_id=4711 awx_user_name=bob")
    role(playbook, "replace", *job, server="web", message="why").succeeded()
    lines = role(playbook, "show").succeeded().printed.splitlines()
    assert len(lines) < 45 and row(lines, "web")[1:4] == ["OS::Nova::Server", "ACTIVE", "web"]
    assert row(lines, "2")[2] == f"{project.name} (AWX job 4711 of bob)"
