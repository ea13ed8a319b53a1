---
- name: Verify the run before its commit
  ansible.builtin.include_tasks: verify.yml
  when:
    - hearth_verify | default('', true) | trim | length > 0
    - hearth_result.awaits_finalize
    - not ansible_check_mode

- name: Publish the outputs to the workflow
  ansible.builtin.set_stats:
    aggregate: false
    data:
      hearth_outputs: "{{ hearth_result.outputs }}"
      hearth_stack_revision: "{{ hearth_result.revision }}"
  when:
    - hearth_publish | default('') | string | trim | default('true', true) | bool
    - not ansible_check_mode
