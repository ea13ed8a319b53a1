"""The warning of a misspelt variable."""

import re

import pytest
from ansible_collections.hearth.openstack.plugins.plugin_utils.spelling import misspelt

from tests.support.playbook import ROOT
from tools import role_specs


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("hearth_verfy", "hearth_verify"),
        ("hearth_nmae", "hearth_name"),
        ("hearth_cownt", "hearth_count"),
        ("hearth_hostkey", "hearth_host_keys"),
        ("hearth_roll_back", "hearth_rollback"),
        ("HEARTH_VERIFY", "hearth_verify"),
        ("hearth_paramters", "hearth_parameters"),
        ("hearth_paramter_size", "hearth_parameter_size"),
        ("hearth_parameters_size", "hearth_parameter_size"),
    ],
)
def test_slip_is_named_with_its_cure(written, meant):
    [sentence] = misspelt(["hearth_name", written])
    assert written in sentence and sentence.endswith(f"Did you mean {meant}?")


def test_no_false_alarm():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.yml")]
    documented = {name for page in pages for name in re.findall(r"\bhearth_\w+", page.read_text())} - {"hearth_verfy"}
    assert {"hearth_outputs", "hearth_count"} <= documented
    own = ["hearth", "hearth_version", "hearth_service", "hearth_stack", "hearth_parameter_verfy", "verfy"]
    assert list(misspelt([*documented, *own, "hearth_servers", "hearth_result"])) == []


def test_every_role_asks_for_its_options_and_so_warns():
    for name in (name for name, role in role_specs.ROLES.items() if role.module):
        tasks = "".join(file.read_text() for file in ROOT.glob(f"roles/{name}/tasks/*.yml"))
        assert re.search(r"lookup\('hearth.openstack.options', '(?!common|verify)", tasks), name
