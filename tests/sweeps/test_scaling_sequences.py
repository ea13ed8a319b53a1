"""After any sequence of grow, shrink, remove and failure, a success leaves exactly the members that it names."""

import random

import pytest

from tests.support.hot import attr, group, hot, param, port, ref, resource, server
from tests.support.project import until
from tests.sweeps.journeys import FULL

NODE = hot(
    parameters={"name": {"type": "string"}}, port=port(), box=server(param("name"), networks=[{"port": ref("port")}])
)
REFUSED_CALLS = (
    "nova POST .*/servers$",
    "neutron POST .*/ports",
    "nova DELETE .*/servers/",
    "neutron DELETE .*/ports/",
)


def cluster(count):
    return hot(nodes=group(count, resource("node.yaml", name="n%index%")), outputs={"names": attr("nodes", "refs_map")})


@pytest.mark.sandbox_only
@pytest.mark.parametrize("seed", range(30 if FULL else 2))
def test_success_names_exactly_the_members_that_are_there(stack, project, seed):
    dice = random.Random(seed)
    stack.deploy(cluster(2), files={"node.yaml": NODE}).succeeded()
    successes = 0
    for turn in range(10):
        move, count = dice.choice(["deploy", "count", "count", "remove", "break"]), dice.randrange(5)
        servers, troubled = project.all_servers(), turn < 9 and dice.random() < 0.4
        if move == "break" and servers:
            victim = dice.choice(servers)["id"]
            project.cloud.compute.delete_server(victim)
            until(lambda victim=victim: victim not in [each["id"] for each in project.all_servers()])
        rules = [{"call": dice.choice(REFUSED_CALLS), "status": 403, "skip": dice.randrange(2), "times": 99}]
        options = {"rollback": dice.random() < 0.5}
        with project.faults(*(rules if troubled else [])):
            if move == "deploy":
                result = stack.deploy(cluster(count), files={"node.yaml": NODE}, reset_sizes=True, **options)
            elif move == "remove" and servers:
                victim, count = dice.choice(servers), None
                result = stack.call("stack_scale", group="nodes", remove=[victim["id"]], **options)
            else:
                result = stack.call("stack_scale", group="nodes", count=count, **options)
        print(move, count, troubled and rules, options, result.message)
        if not troubled:
            result.succeeded()
        if result.ok:
            successes += 1
            names = sorted(f"n{name}" for name in result.outputs["names"])
            assert sorted(project.servers()) == names == sorted(each["name"] for each in result.returned["servers"])
            assert {each["status"] for each in project.all_servers()} <= {"ACTIVE"}
            assert len(project.ports()) == len(names) == (len(names) if count is None else count)
            assert count is not None or victim["name"] not in names
    assert successes
