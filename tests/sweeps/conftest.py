import pytest

from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.sweeps.journeys import AGENTS


@pytest.fixture
def set_out(site, sandbox, tmp_path):
    """Gives a stack in a new project, at the start of a journey, and a snapshot of its last good revision."""

    def set_out(journey, pictured=True):
        stack = InProcess(Project(site), tmp_path)
        if journey.start:
            stack.deploy(journey.start).succeeded()
        before = stack.project.snapshot() if pictured else None
        journey.prepare(stack)
        return stack, before

    with sandbox.hooks(after=AGENTS):
        yield set_out
    assert not sandbox.crashes, sandbox.crashes
