heat_template_version: 2021-04-16
description: Web servers behind a load balancer, as many as their CPU time asks for.

parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}
  subnet: {type: string, default: private}
  max_size: {type: number, default: 5}
  cooldown:
    type: number
    description: Seconds. It should outlast a new server's boot and its first measures.
    default: 900
  granularity:
    type: number
    description: Seconds between two measures. It must be one that the metric's archive policy has.
    default: 300
  high:
    type: number
    description: Nanoseconds of CPU time between two measures. The default is 80% of one core.
    default: 240000000000
  low:
    type: number
    description: The same, for a scale-in. The default is 20% of one core.
    default: 60000000000

resources:
  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      vip_subnet: {get_param: subnet}
  listener:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80
  pool:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN

  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: {get_param: max_size}
      cooldown: {get_param: cooldown}
      resource:
        type: member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_param: subnet}
          pool: {get_resource: pool}
          # Inside member.yaml, OS::stack_id would be each member's own.
          server_group: {get_param: "OS::stack_id"}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

  busy:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      comparison_operator: gt
      threshold: {get_param: high}
      alarm_actions: [{get_attr: [grow, alarm_url]}]
      metric: cpu
      aggregation_method: rate:mean
      granularity: {get_param: granularity}
      resource_type: instance
      query: &our_servers
        str_replace:
          template: '{"and": [{"=": {"server_group": "ID"}}, {"=": {"ended_at": null}}]}'
          params:
            ID: {get_param: "OS::stack_id"}
  idle:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      comparison_operator: lt
      threshold: {get_param: low}
      alarm_actions: [{get_attr: [shrink, alarm_url]}]
      metric: cpu
      aggregation_method: rate:mean
      granularity: {get_param: granularity}
      resource_type: instance
      query: *our_servers

outputs:
  address:
    value: {get_attr: [balancer, vip_address]}
  size:
    value: {get_attr: [web, current_size]}
