---
- name: Describe the objects
  hearth.openstack.stack_export:
  module_defaults:
    hearth.openstack.stack_export: "{{ lookup('hearth.openstack.options', 'stack_export') }}"
  register: hearth_result

- name: Write the template and the ids to import
  ansible.builtin.include_tasks: write.yml
  when: hearth_dest | default('', true) | trim | length > 0

- name: Show the template
  ansible.builtin.debug:
    msg:
      template: "{{ hearth_result.template.splitlines() }}"
      import: "{{ hearth_result['import'] }}"
  when: hearth_dest | default('', true) | trim | length == 0

- name: Show what the template leaves out
  ansible.builtin.debug:
    msg: |-
      {% for each in hearth_result.left_out %}
      {{ [each.address or each.kind ~ ' ' ~ each.id, each.property, each.reason] | select | join(': ') | hearth.openstack.printable }}
      {% endfor %}
  when: hearth_result.left_out | length > 0
