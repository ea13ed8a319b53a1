heat_template_version: 2021-04-16
resources:
  workers:
    type: OS::Heat::ResourceGroup
    properties:
      count: 1
      resource_def:
        type: OS::Nova::Server
        properties:
          name: worker-%index%
          image: cirros
          flavor: m1.tiny
          networks:
            - network: private
