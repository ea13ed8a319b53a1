---
- name: Roll back and report
  ansible.builtin.include_tasks: undo.yml
  when: hearth_trouble | length > 0

- name: Commit what was verified
  ansible.builtin.include_tasks: commit.yml
  when:
    - hearth_run.tasks is truthy
    - hearth_run.finalize
    - hearth_result.awaits_finalize

# Each later call planned only what was left.
- name: Give the result the whole run's plan
  ansible.builtin.set_fact:
    hearth_result: >-
      {{ hearth_result | combine(hearth_first_result | dict2items | selectattr('key', 'in', hearth_whole) | items2dict,
                                 {'changed': hearth_result.changed or hearth_first_result.changed}) }}
  vars:
    hearth_whole: [changes, output_changes, quotas, drift, notes, plan, plan_digest, batches]
  when: hearth_first_result.paused is truthy

- name: Say how to go on
  ansible.builtin.debug:
    msg: The run is paused. To go on, run this again with hearth_resume={{ hearth_result.paused.token }}
  when: hearth_result.paused is truthy

- name: Publish the outputs
  ansible.builtin.import_tasks: publish.yml
  when: hearth_result.paused is falsy
