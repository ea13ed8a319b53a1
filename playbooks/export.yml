---
- name: Write a template for objects that exist
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
  pre_tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml
  roles:
    - hearth.openstack.export
