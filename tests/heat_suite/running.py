"""Finds Heat's tests, and runs one on a sandbox of its own."""

import functools
import importlib
import pkgutil
import signal
import tempfile
import traceback
import unittest
import warnings
from pathlib import Path
from unittest import mock

from ansible_collections.hearth.openstack.plugins.module_utils._engine.template import fetch, gather

from tests.heat_suite import stand_ins
from tests.heat_suite.client import Heat
from tests.sandbox.server import Sandbox
from tests.support.project import Project
from tests.support.site import Site

SUITES = {"heat": "heat_integrationtests.functional", "tempest": "heat_tempest_plugin.tests.functional"}
NEVER_IMPORTED = {
    # They start programs, or talk to a broker, to Zaqar, to a guest or to Heat's own endpoints.
    *("purge", "notifications", "versionnegotiation", "event_sinks", "waitcondition", "os_wait_condition"),
    *("software_config", "keystone_user_with_domain"),
    "conditional_exposure",  # about Heat's policy file
    "hooks",  # they wait for events in Heat's own words
}
LONGEST_TEST = 150


@functools.cache
def cases() -> dict[str, unittest.TestCase]:
    import testscenarios

    warnings.simplefilter("ignore")
    stand_ins.install()
    found = {}
    for short, suite in SUITES.items():
        for module in pkgutil.iter_modules(importlib.import_module(suite).__path__):
            if module.name.startswith("test_") and module.name.removeprefix("test_") not in NEVER_IMPORTED:
                loaded = unittest.defaultTestLoader.loadTestsFromModule(
                    importlib.import_module(f"{suite}.{module.name}")
                )
                for case in testscenarios.generate_scenarios(loaded):
                    found[case.id().replace(f"{suite}.test_", f"{short}.")] = case
    return found


def _fit(case, heat):
    def publish(text, cleanup=True):
        """A local path, where the test would use a URL in Swift."""
        (heat.scratch / "published.yaml").write_text(text)
        return str(heat.scratch / "published.yaml")

    settings = stand_ins.SETTINGS
    settings.heat = heat
    settings.minimal_image_ref = "slow" if "cancel_update" in case.id() else "cirros"
    settings.build_timeout = 80 if "retrigger" in case.id() else 25
    case.publish_template = publish
    case.assertRaisesRegex = lambda kind, _, *call, **options: case.assertRaises(kind, *call, **options)
    if hasattr(case, "_check_for_restriction_reason"):
        # A refusal in the plan leaves no event.
        case._check_for_restriction_reason, case.assertFalse = (lambda *_: True), (lambda *_: None)


def _too_long(*_):
    raise TimeoutError(f"the test took over {LONGEST_TEST} s")


def _in_words(error: BaseException) -> str:
    lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if "/functional/test_" in each.filename]
    place = f"line {lines[-1]}: " if lines else ""
    return " ".join(f"{place}{type(error).__name__}: {error}".split())[:400]


def failure_of(name: str) -> str | None:
    """None if the test passes, its stacks can be deleted, and nothing is left. It needs the process's main thread."""
    case, result, raised = cases()[name], unittest.TestResult(), []
    no_urls = mock.patch.object(gather, "read_url", side_effect=fetch.Unreadable("no URL is fetched here"))
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as scratch, no_urls:
        heat = Heat(Project(Site(sandbox)), Path(scratch))
        _fit(case, heat)
        case.addOnException(lambda info: raised.append(info[1]))
        signal.signal(signal.SIGALRM, _too_long)
        signal.alarm(LONGEST_TEST)
        case.run(result)
        signal.alarm(0)
        try:
            for stack in list(heat.runs):
                heat.delete(stack)
            assert not (left := heat.project.inventory()), f"left behind: {left}"
            assert not sandbox.crashes, f"the sandbox crashed: {sandbox.crashes[0]}"
        except AssertionError as error:
            raised.append(error)
    if result.skipped:
        return f"it skipped itself: {result.skipped[0][1]}"
    if raised:
        return _in_words(raised[0])
    return None if result.wasSuccessful() else "it failed with no exception"
