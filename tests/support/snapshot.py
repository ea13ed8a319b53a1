"""A comparable picture of all that a project holds."""

import json

VOLATILE = {
    *("created", "updated", "created_at", "updated_at", "revision_number", "standard_attr_id", "links", "progress"),
    *("OS-SRV-USG:launched_at", "OS-SRV-USG:terminated_at", "attached_at", "attachment_id", "bdm_uuid"),
}
UNORDERED = {"security_groups", "security_group_rules", "fixed_ips", "tags", "subnets", "members", "attachments"}
UNORDERED |= {"os-extended-volumes:volumes_attached", "allowed_address_pairs", "routes", "host_routes"}


def snapshot(project):
    compute = project.cloud.compute
    found = {kind: project.network(kind) for kind in project.network_kinds}
    # The default group appears on first use, and is never the stack's.
    found["security_groups"] = [group for group in found["security_groups"] if group["name"] != "default"]
    keys = project.listed(compute, "/os-keypairs", "keypairs", microversion="2.35")
    found |= {
        "servers": [server | _hidden_side(project, server["id"]) for server in project.all_servers()],
        "server_groups": project.listed(compute, "/os-server-groups", "server_groups", microversion=project.up_to(64)),
        "keypairs": [key["keypair"] | {"id": key["keypair"]["name"]} for key in keys],
        "volumes": project.volumes(),
        "snapshots": project.block_storage("snapshots"),
    }
    return {kind: {item["id"]: _steady(item) for item in items} for kind, items in found.items() if items}


def _hidden_side(project, server_id):
    path = f"/servers/{server_id}/os-volume_attachments"
    attachments = project.listed(project.cloud.compute, path, "volumeAttachments", microversion=project.up_to(79))
    return {"user_data": project.user_data(server_id), "attachments": attachments}


def _steady(value, key=None):
    if isinstance(value, dict):
        return {name: _steady(each, name) for name, each in value.items() if name not in VOLATILE}
    if isinstance(value, list):
        items = [_steady(each) for each in value]
        return sorted(items, key=lambda each: json.dumps(each, sort_keys=True)) if key in UNORDERED else items
    return value
