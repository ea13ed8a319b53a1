heat_template_version: 2021-04-16
description: Application servers that use the network and the database of two other stacks.

parameters:
  subnet: {type: string}
  database: {type: string, description: The URL of the database.}
  size: {type: number, label: Servers}
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}

resources:
  web:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {max_batch_size: 1}
    properties:
      count: {get_param: size}
      resource_def:
        type: OS::Nova::Server
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          networks: [{subnet: {get_param: subnet}}]
          metadata: {role: web, database: {get_param: database}}

outputs:
  addresses:
    value: {get_attr: [web, first_address]}
