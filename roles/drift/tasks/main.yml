---
- name: Compare the cloud with the record
  hearth.openstack.stack_info:
    view: drift
  module_defaults:
    hearth.openstack.stack_info: "{{ lookup('hearth.openstack.options', 'stack_info') }}"
  register: hearth_result

- name: Refuse a name that matches no stack
  ansible.builtin.fail:
    msg: There is no stack named {{ hearth_name | hearth.openstack.printable }}.
  when:
    - hearth_name | default('', true) | trim | length > 0
    - hearth_result.stacks | length == 0

- name: Refuse a run that waits for its commit
  ansible.builtin.fail:
    msg: >-
      A run waits for its commit in {{ hearth_waiting | join(', ') | hearth.openstack.printable }}, so the cloud does not
      hold a revision. Commit it with the deploy role and hearth_state=finalized, or undo it with the rollback role.
  vars:
    hearth_waiting: "{{ hearth_result.stacks | selectattr('awaits_finalize') | map(attribute='name') | list }}"
  when:
    - hearth_waiting | length > 0
    - hearth_result.stacks | map(attribute='drift') | flatten | length == 0

- name: Report the drift
  ansible.builtin.fail:
    msg: |-
      The cloud has drifted, as listed above.
      {% for stack in hearth_drifted[:5] %}
      {% set addresses = stack.drift | map(attribute='address') | unique | list %}
      - {{ (stack.name ~ ': ' ~ addresses[:3] | join(', ')) | hearth.openstack.printable }}{{ ' and more' if addresses[3:] else '' }}
      {{- '; a run also waits for its commit' if stack.awaits_finalize else '' }}
      {% endfor %}
      The deploy role repairs it. With hearth_drift=strict it also removes what others added.
  vars:
    hearth_drifted: "{{ hearth_result.stacks | selectattr('drift') | list }}"
  when: hearth_result.stacks | map(attribute='drift') | flatten | length > 0
