---
- name: Take, restore or delete a snapshot of a stack
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
  pre_tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml
  roles:
    - hearth.openstack.snapshot
