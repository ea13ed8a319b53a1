import os
import socket
import threading

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.connection import connect
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.pace import Pace

from tests.unit.cloud.stub import Stub

QUICK = Pace(first_poll=0.005, slowest_poll=0.05, first_retry=0.002, slowest_retry=0.01, outage=20)


@pytest.fixture
def stub():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def clouds_yaml(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    path = tmp_path / "clouds.yaml"
    path.write_text("clouds: {}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(path))
    return path


@pytest.fixture
def log_in(stub, clouds_yaml):
    clouds = []

    def log_in(options=None, pace=QUICK, **more):
        clouds.append(
            connect(stub.options() if options is None else options, pace=pace, cancelled=threading.Event(), **more)
        )
        return clouds[-1]

    yield log_in
    for cloud in clouds:
        cloud.close()


@pytest.fixture
def client(log_in):
    return log_in()
