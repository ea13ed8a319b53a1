heat_template_version: 2021-04-16
description: A Hadoop-style cluster of one master, and workers whose data outlives their servers.

parameters:
  workers:
    type: number
    default: 3
    constraints:
      - range: {min: 1, max: 200}
  disk_size: {type: number, default: 1, description: Gigabytes of data on each worker.}
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}
  network: {type: string, default: private}

resources:
  spread:
    type: OS::Nova::ServerGroup
    properties:
      policies: [soft-anti-affinity]
  master:
    type: OS::Nova::Server
    properties:
      name: master
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{network: {get_param: network}}]
  workers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: workers}
      resource_def:
        type: worker.yaml
        properties:
          name: worker-%index%
          master: {get_attr: [master, first_address]}
          server_group: {get_resource: spread}
          disk_size: {get_param: disk_size}
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_param: network}

outputs:
  master:
    value: {get_attr: [master, first_address]}
  workers:
    value: {get_attr: [workers, address]}
