"""The fixtures, and the rule that ends every scenario: the stack deletes, and nothing is left."""

import contextlib
import functools
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_addoption(parser):
    parser.addoption("--cloud", choices=("sandbox", "lab"), default="sandbox", help="where `project` lives")
    parser.addoption("--guests", action="store_true", help="runs tests/guests, which needs root")
    parser.addoption("--magnum", type=Path, metavar="FOLDER", help="runs tests/magnum on the templates in that folder")
    parser.addoption("--trait", action="append", default=[], help="gives every sandbox this trait")


def pytest_configure(config):
    config.addinivalue_line("markers", "sandbox_only: needs the sandbox's hooks, settings or speed")
    config.addinivalue_line("markers", "lab_only: needs real OpenStack, or Heat")
    config.addinivalue_line("markers", "traits(*names): runs on a sandbox with these traits")
    config.addinivalue_line("markers", "each_trait: runs on a plain sandbox, and on one with each trait")
    config.addinivalue_line("markers", "not_with(*names, because): is about something that these traits rule out")
    config.addinivalue_line("filterwarnings", "ignore:Support for InfluxDB")  # openstacksdk, on every connection


def pytest_generate_tests(metafunc):
    from tests.support import traits

    traits.parametrize(metafunc)


def pytest_itemcollected(item):
    if {"playbook", "launch"} & set(item.fixturenames) or item.get_closest_marker("tooling"):
        item.add_marker("starts_ansible")


def pytest_collection_modifyitems(config, items):
    from tests.support import traits

    left_out = traits.left_out(items)
    items[:] = [item for item in items if item not in left_out]
    other = "lab" if config.getoption("cloud") == "sandbox" else "sandbox"
    for item in items:
        if item.get_closest_marker(f"{other}_only"):
            item.add_marker(pytest.mark.skip(reason=f"runs only on the {other}"))


@pytest.fixture(scope="session")
def sandboxes():
    """Gives the running sandbox that has these traits."""
    from tests.sandbox.server import Sandbox
    from tests.support.site import Site

    with contextlib.ExitStack() as running:
        yield functools.cache(lambda traits: Site(running.enter_context(Sandbox(traits=traits))))


@pytest.fixture(scope="session")
def lab():
    from tests.support.site import Site

    return Site()


@pytest.fixture(autouse=True)
def trait(request):
    """The one that `each_trait` has given this case."""
    return getattr(request, "param", None)


@pytest.fixture
def site(request, sandboxes, trait, monkeypatch, tmp_path):
    marked = {name for marker in request.node.iter_markers("traits") for name in marker.args}
    traits = frozenset({*marked, *request.config.getoption("trait"), trait} - {None})
    if "strict_policy" in traits:
        monkeypatch.setenv("HEARTH_STATE_STORE", str(tmp_path / "store"))
    if request.config.getoption("cloud") == "sandbox":
        return sandboxes(traits)
    if traits - {"ironic"}:
        pytest.skip(f"the lab lacks {', '.join(sorted(traits))}")
    return request.getfixturevalue("lab")


@pytest.fixture
def project(site, trait):
    from tests.support.project import Project
    from tests.support.traits import LACKS

    project = Project(site)
    project.lacks = LACKS.get(trait)
    yield project
    if site.is_lab:
        project.purge()
    else:
        crashes, site.sandbox.crashes = site.sandbox.crashes, []
        assert not crashes, "\n".join(crashes)


@pytest.fixture
def sandbox(site):
    """The sandbox that `project` lives on, for its hooks and settings."""
    return site.sandbox or pytest.skip("runs only on the sandbox")


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Without the test's name, whose words a message that quotes a path would then seem to hold."""
    return tmp_path_factory.mktemp("s")


@pytest.fixture
def stack(project, tmp_path):
    """The stack `app`, driven in this process."""
    from tests.support.stacks import InProcess

    return InProcess(project, tmp_path)


@pytest.fixture
def playbook(project, tmp_path):
    """The same stack, driven through ansible-playbook."""
    from tests.support.playbook import Playbook

    return Playbook(project, tmp_path)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    outcome = yield
    drivers = [pyfuncitem.funcargs.get(name) for name in ("stack", "playbook")]
    # A test module may give these names to fixtures of its own.
    if driver := next((each for each in drivers if hasattr(each, "leave_nothing")), None):
        driver.leave_nothing()
    return outcome
