---
# The end of destroy, rollback and snapshot, which run none of the user's tasks and publish nothing.
- name: Note what there is to run
  ansible.builtin.set_fact:
    hearth_run:
      module: "{{ hearth_module }}"
      attends: []
      rollback: "{{ hearth_rollback | default('') | string | trim | default('true', true) | bool }}"
      tasks: null
      after_rollback: null
    hearth_first_result: "{{ hearth_result }}"
    hearth_attending: ""
    hearth_handed_over: false

- name: Go through the pauses
  ansible.builtin.include_tasks: checks.yml

- name: Roll back and report
  ansible.builtin.include_tasks: undo.yml
  when: hearth_trouble | length > 0
