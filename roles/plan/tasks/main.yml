---
- name: Make the plan
  hearth.openstack.stack_diff:
  module_defaults:
    hearth.openstack.stack_diff: "{{ lookup('hearth.openstack.options', 'stack_diff') }}"
  register: hearth_result

- name: Show the digest that approves this plan
  ansible.builtin.debug:
    msg: hearth_plan_digest={{ hearth_result.plan_digest }}
  when:
    - hearth_base_template | default('', true) | trim | length == 0
    - hearth_result.plan_digest | length > 0

- name: Publish the plan to the workflow
  ansible.builtin.set_stats:
    aggregate: false
    data:
      hearth_plan_digest: "{{ hearth_result.plan_digest }}"
      hearth_plan: "{{ hearth_result.plan }}"
      hearth_plan_markdown: "{{ hearth_result.markdown }}"
      hearth_has_changes: "{{ hearth_result.has_changes }}"

- name: Publish the plan beside those of other stacks
  when:
    - hearth_base_template | default('', true) | trim | length == 0
    - hearth_result.plan_digest | length > 0
  block:
    - name: Add the plan to those of this job
      ansible.builtin.set_fact:
        hearth_new_plans: >-
          {{ hearth_new_plans | default({}) | combine({hearth_name | string | trim: {
               'digest': hearth_result.plan_digest, 'text': hearth_result.plan, 'has_changes': hearth_result.has_changes}}) }}

    # AWX replaces an artifact as a whole, so the plans of earlier jobs are published again.
    - name: Publish all the plans
      ansible.builtin.set_stats:
        aggregate: false
        data:
          hearth_plans: "{{ lookup('hearth.openstack.options', 'plans') | combine(hearth_new_plans) }}"
