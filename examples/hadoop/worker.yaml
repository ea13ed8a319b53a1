heat_template_version: 2021-04-16
description: One worker, with its data volume.

parameters:
  name: {type: string}
  master: {type: string}
  server_group: {type: string}
  disk_size: {type: number}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}

resources:
  node:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{network: {get_param: network}}]
      metadata: {master: {get_param: master}}
      scheduler_hints: {group: {get_param: server_group}}
  data:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: disk_size}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: node}
      volume_id: {get_resource: data}

outputs:
  address:
    value: {get_attr: [node, first_address]}
