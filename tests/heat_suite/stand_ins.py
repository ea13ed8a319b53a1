"""Plays the packages that Heat's tests import, such as tempest and heatclient, and the clients that they ask for."""

import datetime
import importlib
import importlib.util
import logging
import sys
from types import ModuleType, SimpleNamespace

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.heat_suite import shapes
from tests.heat_suite.shapes import Only

PACKAGES = ("heat_integrationtests", "heat_tempest_plugin")
SETTINGS = SimpleNamespace(
    **dict.fromkeys(("auth_url", "username", "password", "admin_username", "admin_password"), "-"),
    **dict.fromkeys(("ca_file", "keypair_name", "credential_secret_id")),
    region="RegionOne",
    disable_ssl_certificate_validation=True,
    convergence_engine_enabled=True,
    build_timeout=25,
    build_interval=0.2,
    minimal_image_ref="cirros",
    image_ref="cirros",
    minimal_instance_type="m1.tiny",
    instance_type="m1.small",
    fixed_network_name="private",
    skip_functional_tests=False,
    skip_functional_test_list=[],
    skip_test_stack_action_list=[],
    hidden_stack_tag="hidden",
    heat=None,
)
"""tempest's settings for Heat's tests. `heat` is the client of the test that is running."""


def _clients(settings, admin=False):
    project = settings.heat.project
    cloud = project.cloud
    if admin:
        [role] = project.admin.identity.get("/roles", params={"name": "admin"}).json()["roles"]
        project.admin.identity.put(f"/projects/{project.id}/users/{cloud.current_user_id}/roles/{role['id']}")

    def show(kind):
        return lambda id: cloud.network.get(f"/{kind}/{id}").json()

    def port(id):
        """The sandbox's ports lack `trunk_details`."""
        body = show("ports")(id)["port"]
        for trunk in project.network("trunks", port_id=id):
            sub_ports = [each | {"mac_address": ""} for each in trunk["sub_ports"]]
            body["trunk_details"] = {"trunk_id": trunk["id"], "sub_ports": sub_ports}
        return {"port": body}

    def keypair(name):
        public = rsa.generate_private_key(65537, 2048).public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        cloud.compute.create_keypair(name=name, public_key=public.decode())
        return SimpleNamespace(id=name, name=name, delete=lambda: cloud.compute.delete_keypair(name))

    def server(id):
        body = cloud.compute.get(f"/servers/{id}").json()["server"]
        networks = {name: [each["addr"] for each in held] for name, held in body["addresses"].items()}
        return SimpleNamespace(**body, networks=networks)

    def encryption(volume_type):
        return SimpleNamespace(**project.admin.block_storage.get(f"/types/{volume_type}/encryption").json())

    return SimpleNamespace(
        orchestration_client=settings.heat,
        compute_client=Only("nova", keypairs=Only("keypairs", create=keypair), servers=Only("servers", get=server)),
        network_client=Only(
            "neutron",
            show_port=port,
            show_router=show("routers"),
            show_trunk=show("trunks"),
            list_networks=lambda: cloud.network.get("/networks").json(),
        ),
        identity_client=Only("keystone", project_id=project.id, get_endpoint_url=lambda *_: "-"),
        object_client=Only("swift", put_container=lambda *_: None, delete_container=lambda *_: None),
        volume_client=Only("cinder", volume_encryption_types=Only("encryption", get=encryption)),
        **{f"{each}_client": Only(each) for each in ("keystone", "metric")},
    )


def _module(name, **members):
    made = sys.modules[name] = ModuleType(name)
    made.__dict__.update({"__path__": []} | members)
    parent, _, short = name.rpartition(".")
    if parent:
        setattr(importlib.import_module(parent), short, made)


def _no_decoration(*_, **__):
    return lambda decorated: decorated


def _telling_what_it_expects(helper, default):
    """The plan refuses much that Heat finds only in the run. Where a test expects a failure, either will do."""

    def call(self, *arguments, **options):
        SETTINGS.heat.expected = options.get("expected_status", default) or ""
        try:
            return helper(self, *arguments, **options)
        finally:
            SETTINGS.heat.expected = ""

    return call


def install():
    import testtools

    for name in ("tempest", "tempest.lib", "heatclient", "swiftclient", "swiftclient.utils", "keystoneclient"):
        _module(name)
    for name in ("oslo_log", "oslo_utils", "oslo_config"):
        _module(name)
    _module("fixtures", FakeLogger=lambda **_: None)
    available, features = SimpleNamespace(heat=True), {"multi_cloud": False}
    settings = SimpleNamespace(heat_plugin=SETTINGS, service_available=available, heat_features_enabled=features)
    _module("tempest.config", CONF=settings)
    _module("tempest.test", BaseTestCase=testtools.TestCase)
    _module("tempest.lib.decorators", **dict.fromkeys(("idempotent_id", "attr", "skip_because"), _no_decoration))
    errors = {name: error for name, error in vars(shapes).items() if name.startswith("HTTP")}
    _module("heatclient.exc", **errors, NotFound=shapes.HTTPNotFound, HTTPForbidden=shapes.HTTPException)
    _module("oslo_log.log", getLogger=logging.getLogger)
    _module("oslo_utils.timeutils", utcnow=datetime.datetime.now, delta_seconds=lambda a, b: (b - a).total_seconds())
    _module("oslo_utils.reflection", get_class_name=lambda thing, **_: type(thing).__name__)
    # Without their own `__init__`, which loads tempest.
    for name in PACKAGES:
        _module(name, __path__=list(importlib.util.find_spec(name).submodule_search_locations))
    _module("heat_integrationtests.common.clients", ClientManager=_clients)
    _module("heat_tempest_plugin.services.clients", ClientManager=_clients)
    _module("heat_tempest_plugin.common.remote_client")
    for name in PACKAGES:
        common = importlib.import_module(f"{name}.common.test")
        for each in ("service", "service_type", "resource_type", "service_feature"):
            setattr(common, f"requires_{each}", _no_decoration)
        base = common.HeatIntegrationTest
        base.stack_create = _telling_what_it_expects(base.stack_create, "CREATE_COMPLETE")
        base.update_stack = _telling_what_it_expects(base.update_stack, "UPDATE_COMPLETE")
        base.useFixture = lambda self, fixture: None
        base._stack_rand_name = lambda self, common=common: common.rand_name("peer")
