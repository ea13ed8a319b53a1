---
- name: Make the plan
  hearth.openstack.stack_diff:
  module_defaults:
    hearth.openstack.stack_diff: "{{ lookup('hearth.openstack.options', 'stack_diff') }}"
  register: hearth_result

- name: Show the digest that approves this plan
  ansible.builtin.debug:
    msg: hearth_plan_digest={{ hearth_result.plan_digest }}
  when: hearth_base_template | default('', true) | trim | length == 0

- name: Publish the plan to the workflow
  ansible.builtin.set_stats:
    aggregate: false
    data:
      hearth_plan_digest: "{{ hearth_result.plan_digest }}"
      hearth_plan: "{{ hearth_result.plan }}"
      hearth_plan_markdown: "{{ hearth_result.markdown }}"
      hearth_has_changes: "{{ hearth_result.has_changes }}"
