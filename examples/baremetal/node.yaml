heat_template_version: 2021-04-16
description: >-
  A bare-metal machine. A new `address` is an update of its port:
  the machine is neither replaced nor unplugged.

parameters:
  address:
    type: string
    default: 192.168.90.10
    constraints:
      - custom_constraint: ip_addr
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.90.0/24
  machine:
    type: OS::Nova::Server
    properties:
      name: machine
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - network: {get_resource: network}
          fixed_ip: {get_param: address}

outputs:
  address:
    value: {get_attr: [machine, first_address]}
