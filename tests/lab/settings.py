"""Where the lab keeps its files, and each service's configuration."""

import os
from pathlib import Path
from typing import Any

Section = dict[str, Any]

HOME = Path(os.environ.get("LAB_HOME", "/var/tmp/openstack-lab"))
BIN = HOME / "venv/bin"
SHIPPED = HOME / "venv/etc"
DATA = HOME / "data"
CLOUDS = HOME / "clouds.yaml"
ETC, LOG, RUN = DATA / "etc", DATA / "log", DATA / "run"

PASSWORD = "lab"
PORT = {
    name: 25000 + offset
    for offset, name in enumerate(
        [
            "keystone",
            "glance",
            "placement",
            "nova",
            "neutron",
            "cinder",
            "heat",
            "swift",
            "swift-account",
            "swift-container",
            "swift-object",
            "mariadb",
            "rabbitmq",
            "memcached",
            "epmd",
            "erlang",
            "octavia",
        ]
    )
} | {"ironic": 25040, "aodh": 25050, "gnocchi": 25051, "barbican": 25060, "designate": 25070, "manila": 25080}
DATABASES = ["keystone", "glance", "placement", "nova", "nova_api", "nova_cell0", "neutron", "cinder", "heat"]


def url(service: str, path: str = "") -> str:
    return f"http://127.0.0.1:{PORT[service]}{path}"


def database(name: str) -> Section:
    return {
        "connection": f"mysql+pymysql://root@127.0.0.1:{PORT['mariadb']}/{name}",
        "max_pool_size": 20,
    }


CATALOG = {
    "glance": ("image", url("glance")),
    "placement": ("placement", url("placement")),
    "nova": ("compute", url("nova", "/v2.1")),
    "neutron": ("network", url("neutron")),
    "cinder": ("block-storage", url("cinder", "/v3")),
    "swift": ("object-store", url("swift", "/v1/AUTH_%(project_id)s")),
    "heat": ("orchestration", url("heat", "/v1/%(project_id)s")),
    "heat-cfn": ("cloudformation", url("heat", "/v1")),  # never called: Heat only writes it into user data
}
OCTAVIA_CATALOG = {"octavia": ("load-balancer", url("octavia"))}
IRONIC_CATALOG = {"ironic": ("baremetal", url("ironic"))}
MEMCACHED = f"127.0.0.1:{PORT['memcached']}"
CREDENTIALS: Section = {
    "auth_type": "password",
    "auth_url": url("keystone", "/v3"),
    "username": "admin",
    "password": PASSWORD,
    "project_name": "admin",
    "user_domain_id": "default",
    "project_domain_id": "default",
    "region_name": "RegionOne",
}
AUTHTOKEN = CREDENTIALS | {
    "www_authenticate_uri": url("keystone", "/v3"),
    "memcached_servers": MEMCACHED,
    "interface": "public",
    "service_token_roles_required": True,
}
CACHE = {"enabled": True, "backend": "dogpile.cache.pymemcache", "memcache_servers": MEMCACHED}


def common(name: str, **default: object) -> dict[str, Section]:
    return {
        "DEFAULT": {
            "transport_url": f"rabbit://guest:guest@127.0.0.1:{PORT['rabbitmq']}/",
            "state_path": DATA / name,
            "my_ip": "127.0.0.1",
            "host": "lab",
            "use_stderr": True,
            **default,
        },
        "database": database(name),
        "keystone_authtoken": AUTHTOKEN,
        "oslo_concurrency": {"lock_path": DATA / name},
    }


def swift_storage(kind: str) -> dict[str, Section]:
    return {
        "DEFAULT": swift_default(f"swift-{kind}") | {"devices": DATA / "swift", "mount_check": False},
        "pipeline:main": {"pipeline": f"{kind}-server"},
        f"app:{kind}-server": {"use": f"egg:swift#{kind}"},
    }


def swift_default(service: str) -> Section:
    return {"bind_ip": "127.0.0.1", "bind_port": PORT[service], "workers": 0, "user": "root", "swift_dir": ETC}


CONFIG: dict[str, dict[str, Section]] = {
    "keystone": common("keystone")
    | {
        "identity": {"password_hash_rounds": 4},
        "token": {"expiration": 14400},
        "fernet_tokens": {"key_repository": DATA / "keystone/fernet"},
        "fernet_receipts": {"key_repository": DATA / "keystone/fernet"},
        "credential": {"key_repository": DATA / "keystone/credential"},
        "cache": CACHE,
    },
    "glance-api": common("glance", enabled_backends="file:file")
    | {
        "paste_deploy": {"flavor": "keystone", "config_file": SHIPPED / "glance/glance-api-paste.ini"},
        "glance_store": {"default_backend": "file"},
        "file": {"filesystem_store_datadir": DATA / "glance"},
    },
    "placement": common("placement")
    | {
        "api": {"auth_strategy": "keystone"},
        "placement_database": database("placement"),
    },
    "nova": common(
        "nova",
        compute_driver="lab.Hypervisor",
        instances_path=DATA / "nova",
        allow_resize_to_same_host=True,
        max_concurrent_builds=100,
        vif_plugging_is_fatal=False,
        vif_plugging_timeout=0,
        running_deleted_instance_action="noop",
    )
    | {
        "api_database": database("nova_api"),
        "wsgi": {"api_paste_config": SHIPPED / "nova/api-paste.ini"},
        "placement": CREDENTIALS,
        "neutron": CREDENTIALS,
        "cinder": CREDENTIALS,
        "service_user": CREDENTIALS | {"send_service_user_token": True},
        "conductor": {"workers": 1},
        "scheduler": {"workers": 1},
        "vnc": {"enabled": False},
        "cache": CACHE,
    },
    "neutron": common(
        "neutron",
        core_plugin="ml2",
        service_plugins="router,trunk,qos,segments,port_forwarding",
        api_paste_config=SHIPPED / "neutron/api-paste.ini",
        router_auto_schedule=False,
        dhcp_agent_notification=False,
        notify_nova_on_port_status_changes=False,
    )
    | {
        "nova": CREDENTIALS,
        "placement": CREDENTIALS,
        "ml2": {
            "type_drivers": "flat,vlan,vxlan",
            "tenant_network_types": "vxlan",
            "project_network_types": "vxlan",
            "mechanism_drivers": "lab",
            "extension_drivers": "port_security,qos",
        },
        "ml2_type_vxlan": {"vni_ranges": "1:2000"},
    },
    "cinder": common(
        "cinder",
        api_paste_config=SHIPPED / "cinder/api-paste.ini",
        enabled_backends="lab",
        glance_api_servers=url("glance"),
    )
    | {
        "lab": {"volume_driver": "lab_volumes.Volumes"},
        "nova": CREDENTIALS,
        "service_user": CREDENTIALS | {"send_service_user_token": True},
        "coordination": {"backend_url": f"file://{DATA / 'cinder'}"},
    },
    "heat": common(
        "heat",
        num_engine_workers=2,
        auth_encryption_key="0" * 32,
        stack_user_domain_name="heat",
        stack_domain_admin="admin_of_heat",
        stack_domain_admin_password=PASSWORD,
        environment_dir=SHIPPED / "heat/environment.d",
        template_dir=SHIPPED / "heat/templates",
        max_resources_per_stack=-1,
        max_stacks_per_tenant=-1,
    )
    | {
        "paste_deploy": {"api_paste_config": SHIPPED / "heat/api-paste.ini"},
        "trustee": {key: value for key, value in CREDENTIALS.items() if "project" not in key},
        "clients_keystone": {"auth_uri": url("keystone")},
    },
    "octavia": common("octavia")
    | {
        "api_settings": {"enabled_provider_drivers": "amphora:Amphorae that do not exist"},
        "oslo_messaging": {"topic": "octavia"},
        "service_auth": CREDENTIALS,
        "neutron": CREDENTIALS,
        "controller_worker": {
            "workers": 1,
            "amphora_driver": "amphora_noop_driver",
            "compute_driver": "compute_noop_driver",
            "image_driver": "image_noop_driver",
            "network_driver": "lab",
            "amp_active_wait_sec": 1,
            "client_ca": DATA / "octavia/ca.pem",
        },
        "certificates": {
            "cert_manager": "barbican_cert_manager",  # only a TLS listener makes it call Barbican
            "ca_certificate": DATA / "octavia/ca.pem",
            "ca_private_key": DATA / "octavia/ca.key",
            "server_certs_key_passphrase": "0" * 32,
        },
    },
    "ironic": common(
        "ironic",
        rpc_transport="oslo",
        rbac_service_role_elevated_access=True,  # the lab's one service user is `admin`, in a project
        rbac_service_project_name="admin",
        enabled_hardware_types="lab",
        enabled_deploy_interfaces="lab",
        enabled_network_interfaces="flat",
        enabled_storage_interfaces="noop",
        **{f"enabled_{kind}_interfaces": "fake" for kind in ("boot", "management", "power")},
        **{f"enabled_{kind}_interfaces": f"no-{kind}" for kind in ("bios", "inspect", "raid", "vendor")},
    )
    | {
        "api": {"host_ip": "127.0.0.1", "port": PORT["ironic"]},
        "dhcp": {"dhcp_provider": "none"},
        "neutron": CREDENTIALS | {"cleaning_network": "cleaning"},
        "glance": CREDENTIALS,
        "nova": CREDENTIALS,
        "service_catalog": CREDENTIALS,
    },
    "nova-ironic": {  # read after nova.conf
        "DEFAULT": {
            "host": "metal",
            "compute_driver": "ironic.IronicDriver",
            "state_path": DATA / "nova-ironic",
            "update_resources_interval": 10,  # 60 by default: how late Nova learns that a node is clean
        },
        "ironic": CREDENTIALS | {"api_retry_interval": 1},
    },
    "swift": {"swift-hash": {"swift_hash_path_suffix": "lab"}},
    "swift-proxy": {
        "DEFAULT": swift_default("swift"),
        "pipeline:main": {
            "pipeline": "catch_errors cache tempurl authtoken keystoneauth copy versioned_writes proxy-server"
        },
        "app:proxy-server": {"use": "egg:swift#proxy", "account_autocreate": True},
        "filter:catch_errors": {"use": "egg:swift#catch_errors"},
        "filter:cache": {"use": "egg:swift#memcache", "memcache_servers": MEMCACHED},
        "filter:tempurl": {"use": "egg:swift#tempurl"},
        "filter:copy": {"use": "egg:swift#copy"},
        "filter:versioned_writes": {"use": "egg:swift#versioned_writes", "allow_versioned_writes": True},
        "filter:authtoken": {
            "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
            "delay_auth_decision": True,
            **{key: value for key, value in AUTHTOKEN.items() if key != "memcached_servers"},
        },
        "filter:keystoneauth": {"use": "egg:swift#keystoneauth", "operator_roles": "admin,member"},
    },
    **{f"swift-{kind}": swift_storage(kind) for kind in ("account", "container", "object")},
}
