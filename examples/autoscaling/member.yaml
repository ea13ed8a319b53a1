heat_template_version: 2021-04-16
description: One web server in the load balancer's pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  subnet: {type: string}
  pool: {type: string}
  server_group: {type: string}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{subnet: {get_param: subnet}}]
      # Ceilometer copies it to the attribute server_group in Gnocchi, which the alarms ask for.
      metadata: {metering.server_group: {get_param: server_group}}
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 80
