"""Runs a module in this process."""

from importlib import import_module

from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.dispatch import execute
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.failures import failure
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.job import Job
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import validated
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run.request import Console


def run_module(module, options, *, check_mode=False, diff=False, console=None, pace=None):
    """Takes the options as a playbook gives them, and returns the module's result, also on failure."""
    try:
        job = Job(validated(module, options), check_mode=check_mode, diff=diff, console=console or Console(), pace=pace)
    except HearthError as error:
        return failure(error) | {"warnings": []}
    return execute(
        getattr(import_module(f"ansible_collections.hearth.openstack.plugins.modules.{module}"), module), job
    )
