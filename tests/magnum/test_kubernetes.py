"""Magnum's own templates for Kubernetes on Fedora CoreOS, with every optional resource switched on.

    make test-magnum MAGNUM=CHECKOUT/magnum/drivers/k8s_fedora_coreos_v1/templates

They are not in this repository. The last commit of openstack/magnum that has them is cdb19fce. Stand-ins answer for the
agents, so none of their scripts runs.
"""

import json

import pytest

from tests.support.agents import Agents, inputs_of

ENVIRONMENTS = (
    *("with_private_network", "with_master_lb_octavia", "with_volume", "with_etcd_volume"),
    *("enable_floating_ip", "enable_lb_floating_ip"),
)
# No default in the templates, and no meaning to the cloud.
UNUSED = (
    *("region_name", "username", "cluster_uuid", "project_id", "trustee_domain_id", "trustee_user_id"),
    *("trustee_username", "trustee_password", "trust_id", "openstack_ca", "kube_service_account_key"),
    "kube_service_account_private_key",
)
PARAMETERS = {
    **{name: f"the-{name}" for name in UNUSED},
    **dict.fromkeys(("discovery_url", "magnum_url", "auth_url"), "https://magnum.invalid"),
    **dict.fromkeys(("boot_volume_type", "etcd_volume_type", "docker_volume_type"), "__DEFAULT__"),
    **dict.fromkeys(("master_image", "minion_image"), "cirros"),
    **dict.fromkeys(("is_cluster_stack", "verify_ca", "cloud_provider_enabled"), True),
    "master_role": "master",
    "worker_role": "worker",
    "external_network": "public",
    "fixed_network_name": "cluster",
    "pods_network_cidr": "10.100.0.0/16",
    "nodes_affinity_policy": "soft-anti-affinity",
    "number_of_masters": 2,
    "number_of_minions": 2,
    "max_node_count": 5,
    "update_max_batch_size": 5,
    "etcd_volume_size": 1,
    "docker_volume_size": 1,
}


@pytest.fixture
def templates(request):
    if not (folder := request.config.getoption("magnum")):
        pytest.skip("needs --magnum FOLDER")
    return folder.resolve()


@pytest.mark.parametrize("boot_volume_size", [0, 1], ids=["from-image", "from-volume"])
def test_a_cluster_is_deployed_scaled_and_deleted(templates, stack, project, boot_volume_size):
    shared = templates.parents[1] / "common/templates/environments"
    files = {
        "template": templates / "kubecluster.yaml",
        "environment": [shared / f"{each}.yaml" for each in ENVIRONMENTS],
    }

    def deploy(**changes):
        return stack.call("stack", **files, parameters=PARAMETERS | {"boot_volume_size": boot_volume_size} | changes)

    def ran():
        """Since it was last asked, by server."""
        names = {found["id"]: name.removeprefix("app-") for name, found in project.servers().items()}
        runs = {
            names[id]: [inputs_of(each)["deploy_resource_name"] for each in done] for id, done in agents.runs.items()
        }
        agents.runs.clear()
        return runs

    def nodes():
        return sorted(name.removeprefix("app-") for name in project.servers())

    with Agents(project) as agents:
        made = deploy().succeeded()
        assert "OS::Heat::None" not in {change["type"] for change in made.returned["changes"]}
        assert all(json.loads(project.user_data(each["id"]))["ignition"] for each in project.all_servers())
        master, node = ["master_config_deployment"], ["node_config_deployment"]
        assert ran() == {
            "master-0": [*master, "kube_cluster_deploy"],
            "master-1": master,
            "node-0": node,
            "node-1": node,
        }
        floating = {each["floating_ip_address"] for each in project.network("floatingips")}
        assert floating == {made.outputs["api_address"], *made.outputs["kube_masters"], *made.outputs["kube_minions"]}
        assert len(project.volumes()) == 6 + 4 * boot_volume_size
        deploy().unchanged()

        grown = deploy(number_of_minions=3).succeeded()
        assert ran() == {"node-2": node}
        assert grown.outputs["kube_minions_private"][:2] == made.outputs["kube_minions_private"]

        # As Magnum itself removes a node: by its server's id.
        deploy(minions_to_remove=project.servers()["app-node-0"]["id"]).succeeded()
        assert nodes() == ["master-0", "master-1", "node-1", "node-2"] and ran() == {}

        stack.call("stack_scale", group="kube_minions", count=3).succeeded()
        assert ran() == {"node-3": node}

        stack.call("stack", parameters={"minion_kube_tag": "v1.28.9"}).succeeded()
        assert ran() == {f"node-{number}": ["upgrade_kubernetes_deployment"] for number in (1, 2, 3)}

        ports = project.interfaces("app-node-1")
        stack.call("server_replace", server=project.servers()["app-node-1"]["id"]).succeeded()
        assert ran() == {"node-1": node} and project.interfaces("app-node-1") == ports
        stack.leave_nothing()
