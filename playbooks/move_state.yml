---
- name: Move a stack's state to another store
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
  tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml

    - name: Move the state
      hearth.openstack.state_move:
        name: "{{ hearth_name }}"
      module_defaults:
        hearth.openstack.state_move: "{{ lookup('hearth.openstack.options', 'state_move') }}"
      register: hearth_result

    - name: Say what to do next
      ansible.builtin.debug:
        msg: The state is now in {{ hearth_result.state_store | hearth.openstack.printable }}. Set hearth_state_store to it.
      when: not ansible_check_mode
