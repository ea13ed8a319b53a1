import dataclasses
import os
import threading
import uuid

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.connection import connect
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.stores import open_store

from tests.unit.state import postgres_server


@pytest.fixture(scope="session")
def postgres():
    if not postgres_server.programs():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is not installed")
    with postgres_server.running() as url:
        yield url


@pytest.fixture
def database(postgres):
    """The URL of an empty schema."""
    schema = f"s{uuid.uuid4().hex}"
    postgres_server.execute(f"{postgres}/postgres", f"CREATE SCHEMA {schema}")
    return f"{postgres}/postgres?options=-csearch_path%3D{schema}"


@pytest.fixture
def opened(project):
    """Opens a store as a new run would, with a connection of its own. Keywords change the pace."""
    clouds = []

    def opened(location, warn=pytest.fail, of=project, **pace):
        pace = dataclasses.replace(of.pace, **pace)
        clouds.append(connect({"cloud": of.connection}, pace=pace, cancelled=threading.Event()))
        return open_store(location, clouds[-1], warn)

    yield opened
    for cloud in clouds:
        cloud.close()


@pytest.fixture(params=["swift", "directory", "postgres"])
def location(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("database")
    return "swift://hearth" if request.param == "swift" else str(tmp_path / "state")
