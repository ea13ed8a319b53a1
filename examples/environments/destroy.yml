---
- name: Delete the stacks of one environment, each before those that it needs
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Delete a stack
      ansible.builtin.include_role:
        name: hearth.openstack.destroy
      vars:
        hearth_name: "{{ stage }}-{{ item }}"
      loop: [app, data, network]
