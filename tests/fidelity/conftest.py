import pytest

from tests.support.raw import Api, Builder


@pytest.fixture
def neutron(project):
    return Api(project.cloud.network)


@pytest.fixture
def nova(project):
    return Api(project.cloud.compute, "2.85")


@pytest.fixture
def cinder(project):
    return Api(project.cloud.block_storage)


@pytest.fixture
def make(project, neutron, nova, cinder):
    return Builder(project, neutron, nova, cinder)
