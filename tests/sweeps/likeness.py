"""All that a template decides about a project, by names and without what the cloud chooses."""

import re

PINNED = re.compile(r"192\.168\.\d+\.(?:2[014]\d|254)")
"""The addresses that the pairs ask for."""


def _label(port):
    return port["name"] if port["name"] in ("a", "b", "twin", "leg", "spare_leg", "low", "high") else ""


def _balancers(project, ports):
    if project.site.is_lab:
        return []
    api, by_address = (
        project.cloud.load_balancer,
        {ip["ip_address"]: each for each in ports.values() for ip in each["fixed_ips"]},
    )
    listed = {kind: api.get(f"/lbaas/{kind}", raise_exc=True).json()[kind] for kind in ("listeners", "pools")}
    members = [
        sorted(
            _label(by_address[each["address"]])
            for each in api.get(f"/lbaas/pools/{pool['id']}/members").json()["members"]
        )
        for pool in listed["pools"]
    ]
    return [members, [bool(each["default_pool_id"]) for each in listed["listeners"]]] if members else []


def likeness(project, outputs, template):
    """`outputs` name the floating IPs. An address counts only if the template holds it."""
    held = {
        kind: project.network(kind) for kind in ("ports", "routers", "floatingips", "subnets", "networks", "trunks")
    }
    groups = {each["id"]: each for each in project.network("security_groups")}
    ports, servers, volumes = {each["id"]: each for each in held["ports"]}, project.servers(), project.volumes()
    names = {each["id"]: each["name"] for each in (*held["routers"], *servers.values(), *volumes)}
    names |= {id: name for name, id in outputs.items()}
    gateways = {each["gateway_ip"] for each in held["subnets"]}

    def address(ip):
        return ip if ip in gateways or (PINNED.fullmatch(ip) and f"'{ip}'" in str(template)) else "any"

    def port(found):
        pointing = (each for each in held["floatingips"] if each["port_id"] == found["id"])
        return (
            _label(found),
            names.get(found["device_id"], ""),
            sorted(address(ip["ip_address"]) for ip in found["fixed_ips"]),
            found["port_security_enabled"],
            sorted(groups[id]["name"] for id in found["security_groups"]),
            sorted((names[each["id"]], address(each["fixed_ip_address"])) for each in pointing),
        )

    def machine(found):
        by_mac = {each["mac_address"]: each for each in ports.values()}
        listed = ((name, each) for name, entries in found["addresses"].items() for each in entries)
        return {
            "interfaces": [
                (name, port(by_mac[each["OS-EXT-IPS-MAC:mac_addr"]]))
                for name, each in listed
                if each["OS-EXT-IPS:type"] == "fixed"
            ],
            "metadata": {key: value for key, value in found["metadata"].items() if not key.startswith("hearth")},
            "volumes": [names[each["id"]] for each in found["os-extended-volumes:volumes_attached"]],
            "user_data": project.user_data(found["id"]),
            "kind": (found["status"], found["key_name"], found["flavor"]["original_name"]),
            "image": found["image"] and project.cloud.image.get(f"/images/{found['image']['id']}").json()["name"],
        }

    def rule(found):
        return str([found[key] for key in ("direction", "ethertype", "protocol", "port_range_min")])

    keys = project.cloud.compute.get("/os-keypairs").json()["keypairs"]
    return {
        "networks": [each["name"] for each in held["networks"]],
        "subnets": [(each["cidr"], each["dns_nameservers"]) for each in held["subnets"]],
        "ports": sorted(port(each) for each in ports.values() if each["device_owner"] not in CLOUDS_OWN),
        "routers": sorted(
            (
                each["name"],
                bool(each["external_gateway_info"]),
                sorted(map(str, map(sorted, map(dict.items, each["routes"])))),
            )
            for each in held["routers"]
        ),
        "floating": sorted((names[each["id"]], bool(each["port_id"])) for each in held["floatingips"]),
        "trunks": [
            (
                _label(ports[each["port_id"]]),
                {sub["segmentation_id"]: _label(ports[sub["port_id"]]) for sub in each["sub_ports"]},
            )
            for each in held["trunks"]
        ],
        "rules": [
            sorted(map(rule, each["security_group_rules"])) for each in groups.values() if each["name"] != "default"
        ],
        "machines": {name: machine(found) for name, found in servers.items()},
        "volumes": [
            (
                each["status"],
                each["metadata"].get("readonly") == "True",
                sorted(names[at["server_id"]] for at in each["attachments"]),
            )
            for each in volumes
        ],
        "keys": [each["keypair"]["public_key"] for each in keys],
        "balancers": _balancers(project, ports),
    }


CLOUDS_OWN = ("network:dhcp", "network:distributed", "network:floatingip", "network:router_gateway")
