---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    remembered: "{{ lookup('ansible.builtin.file', lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') + '/old.json') }}"
    old: "{{ (remembered | from_json).old }}"
    hearth_name: shop
  roles:
    - hearth.openstack.rollback
  tasks:
    - name: Check that there was nothing to undo, and that a new server has the old addresses
      ansible.builtin.assert:
        that:
          - hearth_result is not changed
          - hearth_result.servers[0].id != old.id
          - hearth_result.servers[0].addresses == old.addresses
