"""The text that the config types hand to a guest."""

import email

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils.resources.configs import TYPES
from ansible_collections.hearth.openstack.plugins.module_utils.resources.registry import KIND_OF
from ansible_collections.hearth.openstack.plugins.module_utils.resources.schema import Checker, Invalid
from ansible_collections.hearth.openstack.plugins.module_utils.resources.subject import Subject
from ansible_collections.hearth.openstack.plugins.module_utils.resources.world import World
from ansible_collections.hearth.openstack.plugins.module_utils.state.model import Record
from ansible_collections.hearth.openstack.plugins.module_utils.values import UNKNOWN, Secret, Unknown

SCRIPT = "#!/bin/sh\necho Zoë\n"


@pytest.fixture
def world():
    return World("shop", None, print, KIND_OF)


def planned(world, kind, **given):
    [chosen] = [each for each in TYPES if each.name == f"OS::Heat::{kind}"]
    checker = Checker(lambda kind, name: name)
    properties = chosen.prepare(checker.table(chosen.properties, given), world)
    assert checker.problems == []
    return Subject(world, chosen, Record(f"key{len(world.records())}", "config", chosen.name), properties)


def made(world, kind, **given):
    subject = planned(world, kind, **given)
    predicted = subject.type.predict(subject, "config")
    subject.type.reserve(subject)
    subject.record.id = subject.type.create(subject)["id"]
    world.know(subject.record)
    assert subject.type.attribute(subject, "config") == predicted
    return subject


def parts(subject):
    return [
        (part.get_content_type(), part.get_filename(), part.get_payload(decode=True).decode())
        for part in email.message_from_string(subject.data["config"]).get_payload()
    ]


def test_cloud_config_has_its_header_and_keeps_text_as_text(world):
    config = made(world, "CloudConfig", cloud_config={"umask": "0022", "bootcmd": ["on"]})
    assert config.data["config"] == "#cloud-config\nbootcmd:\n- 'on'\numask: '0022'\n"


def test_a_structured_config_is_a_map_to_templates_and_json_to_guests(world):
    config = made(world, "StructuredConfig", config={"port": {"get_input": "p"}})
    assert config.type.attribute(config, "config") == {"port": {"get_input": "p"}}
    assert config.data["config"] == '{"port": {"get_input": "p"}}'


def test_a_message_takes_in_configs_text_and_other_messages(world):
    script = made(world, "SoftwareConfig", config=SCRIPT)
    inner = made(world, "MultipartMime", parts=[{"config": script.id, "filename": "x-shellscript.sh"}])
    outer = made(world, "MultipartMime", parts=[{"config": inner.id, "type": "multipart"}, {"config": "#include\n"}])
    assert parts(outer) == [("text/x-shellscript", "x-shellscript.sh", SCRIPT), ("text/plain", None, "#include\n")]


def test_a_secret_or_an_unknown_in_a_part_spreads_to_the_message(world):
    config = made(world, "CloudConfig", cloud_config={"password": Secret("hunter2")})
    message = made(world, "MultipartMime", parts=[{"config": config.id}]).data["config"]
    assert isinstance(message, Secret) and "password: hunter2" in message.value
    later = planned(world, "MultipartMime", parts=[{"config": Unknown("config")}])
    assert later.type.predict(later, "config") == UNKNOWN


def test_a_filename_is_one_line(world):
    with pytest.raises(Invalid, match="one line"):
        planned(world, "MultipartMime", parts=[{"config": "a", "filename": "a\nb"}])
