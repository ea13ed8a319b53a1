heat_template_version: 2021-04-16
description: One web server, with its port and public address.

parameters:
  name: {type: string}
  release: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  firewall: {type: string}
  public_network: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_param: firewall}]
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #cloud-config
            packages: [nginx]
            write_files:
              - path: /var/www/html/index.html
                content: release $RELEASE
          params:
            $RELEASE: {get_param: release}

outputs:
  address:
    value: {get_attr: [address, floating_ip_address]}
