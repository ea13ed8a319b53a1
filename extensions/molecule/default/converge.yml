---
- name: Validate, deploy and scale
  hosts: localhost
  gather_facts: false
  vars:
    hearth_name: shop
    hearth_template: ../shared/stack.yaml
    hearth_group: workers
    hearth_count: 2
  roles:
    - hearth.openstack.validate
    - hearth.openstack.deploy
    # The check step makes no stack for it to scale.
    - role: hearth.openstack.scale
      when: not ansible_check_mode
