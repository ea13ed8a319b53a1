---
- name: Check the template
  hearth.openstack.template_info:
    template: "{{ lookup('hearth.openstack.options', 'template_info').template | default('') }}"
  module_defaults:
    hearth.openstack.template_info: "{{ lookup('hearth.openstack.options', 'template_info') }}"
  register: hearth_result

- name: Refuse types that are not supported
  ansible.builtin.fail:
    msg: |-
      The template uses types that are not supported:
      {% for resource in hearth_result.unsupported %}
      - {{ '{address} ({type}): {advice}'.format(**resource) | hearth.openstack.printable }}
      {% endfor %}
  when: hearth_result.unsupported | length > 0
