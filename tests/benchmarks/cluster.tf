# The cluster of design.py, for OpenTofu.
variable "members" { type = number }

resource "openstack_networking_network_v2" "net" { name = "net" }

resource "openstack_networking_subnet_v2" "subnet" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.8.0.0/16"
}

resource "openstack_networking_secgroup_v2" "firewall" { name = "fw" }

resource "openstack_networking_secgroup_rule_v2" "ping" {
  security_group_id = openstack_networking_secgroup_v2.firewall.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "icmp"
}

resource "openstack_networking_port_v2" "port" {
  count              = var.members
  network_id         = openstack_networking_network_v2.net.id
  security_group_ids = [openstack_networking_secgroup_v2.firewall.id]
  fixed_ip { subnet_id = openstack_networking_subnet_v2.subnet.id }
}

resource "openstack_compute_instance_v2" "box" {
  count       = var.members
  name        = "n${count.index}"
  flavor_name = "m1.tiny"
  image_name  = "cirros"
  network { port = openstack_networking_port_v2.port[count.index].id }
}

output "ips" { value = openstack_networking_port_v2.port[*].all_fixed_ips }
