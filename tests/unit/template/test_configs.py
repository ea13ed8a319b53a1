"""The text that the config types hand to a guest."""

import email

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.context import Context
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.resource import Resource
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.schema import Checker, Invalid
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import Record
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.registry import TYPES
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Secret, Unknown

SCRIPT = "#!/bin/sh\necho Zoë\n"


@pytest.fixture
def context():
    return Context("shop", None, print, TYPES)


def planned(context, kind, **given):
    chosen = TYPES.named(f"OS::Heat::{kind}")
    checker = Checker(lambda kind, name: name)
    properties = chosen.prepare(checker.table(chosen.properties, given), context)
    assert checker.problems == []
    return Resource(context, chosen, Record(f"key{len(context.index.records())}", "config", chosen.name), properties)


def made(context, kind, **given):
    resource = planned(context, kind, **given)
    predicted = resource.type.predict(resource, "config")
    resource.type.reserve(resource)
    resource.record.id = resource.type.create(resource)["id"]
    context.index.add(resource.record)
    assert resource.type.attribute(resource, "config") == predicted
    return resource


def parts(resource):
    return [
        (part.get_content_type(), part.get_filename(), part.get_payload(decode=True).decode())
        for part in email.message_from_string(resource.data["config"]).get_payload()
    ]


def test_cloud_config_has_its_header_and_keeps_text_as_text(context):
    config = made(context, "CloudConfig", cloud_config={"umask": "0022", "bootcmd": ["on"]})
    assert config.data["config"] == "#cloud-config\nbootcmd:\n- 'on'\numask: '0022'\n"


def test_a_structured_config_is_a_map_to_templates_and_json_to_guests(context):
    config = made(context, "StructuredConfig", config={"port": {"get_input": "p"}})
    assert config.type.attribute(config, "config") == {"port": {"get_input": "p"}}
    assert config.data["config"] == '{"port": {"get_input": "p"}}'


def test_a_message_takes_in_configs_text_and_other_messages(context):
    script = made(context, "SoftwareConfig", config=SCRIPT)
    inner = made(context, "MultipartMime", parts=[{"config": script.id, "filename": "x-shellscript.sh"}])
    outer = made(context, "MultipartMime", parts=[{"config": inner.id, "type": "multipart"}, {"config": "#include\n"}])
    assert parts(outer) == [("text/x-shellscript", "x-shellscript.sh", SCRIPT), ("text/plain", None, "#include\n")]


def test_a_secret_or_an_unknown_in_a_part_spreads_to_the_message(context):
    config = made(context, "CloudConfig", cloud_config={"password": Secret("hunter2")})
    message = made(context, "MultipartMime", parts=[{"config": config.id}]).data["config"]
    assert isinstance(message, Secret) and "password: hunter2" in message.value
    later = planned(context, "MultipartMime", parts=[{"config": Unknown("config")}])
    assert later.type.predict(later, "config") == UNKNOWN


def test_a_filename_is_one_line(context):
    with pytest.raises(Invalid, match="one line"):
        planned(context, "MultipartMime", parts=[{"config": "a", "filename": "a\nb"}])
