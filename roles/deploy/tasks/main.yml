---
- name: Deploy the stack
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'stack') }}"
  register: hearth_result
  # The failure is reported after those tasks have run.
  ignore_errors: "{{ hearth_after_rollback | default('', true) | trim | length > 0 }}"

- name: Verify, commit and publish
  ansible.builtin.import_role:
    name: hearth.openstack.conclude
  vars:
    hearth_module: stack
