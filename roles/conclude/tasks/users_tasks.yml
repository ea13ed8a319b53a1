---
# Runs the file of tasks for hearth_occasion, with the servers of hearth_view, which is a module's result.
- name: Run the tasks of hearth_{{ hearth_occasion }}
  vars:
    hearth_stop: "{{ hearth_result.paused | default({}, true) }}"
    hearth_chosen: >-
      {{ hearth_stop.done if hearth_occasion == 'after_batch' else hearth_stop.next if hearth_occasion == 'before_batch'
         else hearth_restored if hearth_occasion == 'after_rollback' else [] }}
    hearth_batch_servers: "{{ hearth_view | combine({'servers': hearth_chosen}) | hearth.openstack.hosts }}"
    hearth_batch_hosts: "{{ hearth_batch_servers | map(attribute='name') | list }}"
    hearth_batch: "{{ hearth_stop.batch | default(0) + (1 if hearth_occasion == 'before_batch' else 0) }}"
    hearth_batches: "{{ hearth_first_result.batches | default([]) | length }}"
    hearth_hook: "{{ {'address': hearth_stop.address | default(none), 'hook': hearth_stop.hook | default(none)} }}"
    hearth_servers: "{{ hearth_view | hearth.openstack.hosts }}"
    hearth_hosts: "{{ hearth_servers | rejectattr('action', '==', 'delete') | map(attribute='name') | list }}"
    hearth_leaving_hosts: "{{ hearth_servers | selectattr('action', '==', 'delete') | map(attribute='name') | list }}"
    hearth_new_hosts: >-
      {{ hearth_servers | selectattr('action', 'in', ['create', 'replace', 'rebuild']) | map(attribute='name') | list }}
  block:
    - name: Note whose turn it is
      ansible.builtin.set_fact:
        hearth_attending: "{{ hearth_occasion }}"

    - name: Bring the hosts up to date
      ansible.builtin.include_tasks: hosts.yml
      vars:
        hearth_servers: "{{ hearth_batch_servers if hearth_occasion == 'after_batch' else hearth_view | hearth.openstack.hosts }}"
      when: hearth_occasion != 'before_batch'

    - name: Run the tasks of hearth_{{ hearth_occasion }}
      ansible.builtin.include_tasks:
        file: "{{ hearth_run['tasks' if hearth_occasion == 'verify' else hearth_occasion] }}"
