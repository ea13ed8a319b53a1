---
- name: Apply the policies of the alarms that are firing
  hearth.openstack.stack_scale:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_scale: "{{ lookup('hearth.openstack.options', 'autoscale') }}"
  register: hearth_result
  # The failure is reported after those tasks have run.
  ignore_errors: "{{ hearth_after_rollback | default('', true) | trim | length > 0 }}"

- name: Verify, commit and publish
  ansible.builtin.import_role:
    name: hearth.openstack.conclude
  vars:
    hearth_module: autoscale
