heat_template_version: 2021-04-16
description: A web tier that scales, and rolls one server at a time.

parameter_groups:
  - label: Release
    parameters: [release, size]
  - label: Cloud
    parameters: [image, flavor, public_network]

parameters:
  release:
    type: string
    label: Release
    description: A new release replaces the servers, which keep their addresses.
    default: "1.0"
  size:
    type: number
    label: Web servers
    default: 2
    constraints:
      - range: {min: 1, max: 20}
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}
  public_network: {type: string, default: public}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.80.0/24
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  web:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {max_batch_size: 1}
    properties:
      count: {get_param: size}
      resource_def:
        type: node.yaml
        properties:
          name: web-%index%
          release: {get_param: release}
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_resource: network}
          firewall: {get_resource: firewall}
          public_network: {get_param: public_network}

outputs:
  addresses:
    description: The public address of each web server.
    value: {get_attr: [web, address]}
