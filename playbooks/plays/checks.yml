---
# The end of deploy, scale and replace. It has plays of its own, as only a new play can go on after an unreachable host.
- name: Run the user's tasks
  hosts: &hosts >-
    {{ '!all' if not hostvars.localhost.hearth_handed_over | default(false) | bool
       else 'localhost:hearth_lookout' if groups.hearth_lookout is defined else 'localhost' }}
  gather_facts: false
  vars:
    hearth_directory: .
  tasks:
    - name: Let the lookout wait
      ansible.builtin.meta: end_host
      when: inventory_hostname in groups.hearth_lookout | default([])

    - name: Run the user's tasks
      ansible.builtin.include_role:
        name: hearth.openstack.conclude
        tasks_from: checks

- name: Commit or roll back
  hosts: *hosts
  gather_facts: false
  # Without it, the lookout would keep a playbook that imports this one going after a failure.
  any_errors_fatal: true
  vars:
    hearth_directory: .
  tasks:
    - name: Bring the controller back
      ansible.builtin.meta: clear_host_errors

    - name: Let the lookout go
      ansible.builtin.meta: end_host
      when: inventory_hostname in groups.hearth_lookout | default([])

    - name: Take the run over
      ansible.builtin.set_fact:
        hearth_handed_over: false

    - name: Commit or roll back
      ansible.builtin.include_role:
        name: hearth.openstack.conclude
        tasks_from: ending
