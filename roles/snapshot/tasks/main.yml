---
- name: Take, restore or delete the snapshot
  hearth.openstack.stack_snapshot:
    name: "{{ hearth_name }}"
    # One set of variables serves a whole workflow, and a deploy's token is not meant for this role.
    resume: ""
  module_defaults:
    hearth.openstack.stack_snapshot: "{{ lookup('hearth.openstack.options', 'stack_snapshot') }}"
  register: hearth_result

- name: Run the deployments over SSH
  ansible.builtin.include_role:
    name: hearth.openstack.conclude
    tasks_from: only_deployments
  vars:
    hearth_module: stack_snapshot
  when:
    - not ansible_check_mode
    - hearth_result.paused is truthy or hearth_result.owed_deployments > 0
