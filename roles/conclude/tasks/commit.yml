---
- name: Commit the run
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
    state: finalized
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'common') }}"
  register: hearth_commit

- name: Bring the result up to date
  ansible.builtin.set_fact:
    hearth_result: >-
      {{ hearth_result | combine({
           'stack': hearth_commit.stack, 'outputs': hearth_commit.outputs, 'revision': hearth_commit.revision,
           'awaits_finalize': false, 'paused': hearth_commit.paused, 'pauses': hearth_commit.pauses}) }}

- name: Go through the hooks that follow a delete
  ansible.builtin.import_tasks: pauses.yml
