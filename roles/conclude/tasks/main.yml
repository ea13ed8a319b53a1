---
- name: Attend to the run's pauses, and verify it
  ansible.builtin.include_tasks: attend.yml
  when: >-
    hearth_result is failed or (not ansible_check_mode and (hearth_result.paused is truthy
    or hearth_result.owed_deployments > 0
    or (hearth_result.awaits_finalize and hearth_verify | default('', true) | trim | length > 0)))
  register: hearth_attended

- name: Publish the outputs
  ansible.builtin.import_tasks: publish.yml
  when: hearth_attended is skipped
