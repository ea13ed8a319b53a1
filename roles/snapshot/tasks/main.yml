---
- name: Take, restore or delete the snapshot
  hearth.openstack.stack_snapshot:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_snapshot: "{{ lookup('hearth.openstack.options', 'stack_snapshot') }}"
  register: hearth_result
