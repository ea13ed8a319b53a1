heat_template_version: 2021-04-16
description: The network of one environment, with its way to the outside.

parameters:
  cidr: {type: string}
  public_network: {type: string, default: public}

resources:
  network:
    type: OS::Neutron::Net
    properties:
      name: {get_param: OS::stack_name}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: {get_param: cidr}
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

outputs:
  subnet:
    value: {get_resource: subnet}
  cidr:
    value: {get_param: cidr}
