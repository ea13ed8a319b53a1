---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    hearth_name: shop
  roles:
    - hearth.openstack.drift
  tasks:
    - name: Check the group
      ansible.builtin.assert:
        that:
          - hearth_result.stacks[0].servers | map(attribute='name') | sort == ['worker-0', 'worker-1']
          - hearth_result.stacks[0].status == 'UPDATE_COMPLETE'
