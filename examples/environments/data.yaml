heat_template_version: 2021-04-16
description: A database server with its volume, on the network of another stack.

parameters:
  subnet: {type: string}
  cidr: {type: string}
  size: {type: number, label: Gigabytes}
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}

resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 5432, port_range_max: 5432, remote_ip_prefix: {get_param: cidr}}
  db:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{subnet: {get_param: subnet}}]
      security_groups: [{get_resource: firewall}]
      metadata: {role: db}
  disk:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: size}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: db}
      volume_id: {get_resource: disk}

outputs:
  address:
    value: {get_attr: [db, first_address]}
