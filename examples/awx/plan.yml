---
- name: Plan
  ansible.builtin.import_playbook: hearth.openstack.plan
