heat_template_version: 2021-04-16
description: A virtual router between two networks. The run is done only when the guest says that it is ready.

parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}
  management_network: {type: string, default: private}
  boot_timeout: {type: number, default: 600, description: Seconds that the guest has to signal.}

resources:
  left:
    type: OS::Neutron::Net
  left_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: left}, cidr: 172.20.1.0/24, gateway_ip: null}
  left_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: left}
      fixed_ips: [{subnet: {get_resource: left_subnet}, ip_address: 172.20.1.254}]
      port_security_enabled: false

  right:
    type: OS::Neutron::Net
  right_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: right}, cidr: 172.20.2.0/24, gateway_ip: null}
  right_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: right}
      fixed_ips: [{subnet: {get_resource: right_subnet}, ip_address: 172.20.2.254}]
      port_security_enabled: false

  handle:
    type: OS::Heat::WaitConditionHandle
  vnf:
    type: OS::Nova::Server
    properties:
      name: vnf
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - network: {get_param: management_network}
        - port: {get_resource: left_port}
        - port: {get_resource: right_port}
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            if sysctl -w net.ipv4.ip_forward=1; then
              $NOTIFY --data-binary '{"status": "SUCCESS", "id": "vnf", "data": "forwarding"}'
            else
              $NOTIFY --data-binary '{"status": "FAILURE", "id": "vnf", "reason": "cannot forward"}'
            fi
          params:
            $NOTIFY: {get_attr: [handle, curl_cli]}
  ready:
    type: OS::Heat::WaitCondition
    depends_on: vnf
    properties:
      handle: {get_resource: handle}
      timeout: {get_param: boot_timeout}

outputs:
  report:
    description: What the guest said.
    value: {get_attr: [ready, data]}
