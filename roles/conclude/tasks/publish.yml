---
- name: Publish the outputs to the workflow
  ansible.builtin.set_stats:
    aggregate: false
    data:
      hearth_outputs: "{{ hearth_result.outputs }}"
      hearth_stack_revision: "{{ hearth_result.revision }}"
  when:
    - hearth_publish | default('') | string | trim | default('true', true) | bool
    - not ansible_check_mode
