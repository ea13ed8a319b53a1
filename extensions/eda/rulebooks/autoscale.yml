---
# Variables: hearth_stacks (the names of the stacks that may be scaled), hearth_listen_address, hearth_listen_port.
- name: Scale on alarms
  # This becomes the playbook's --limit. The implicit localhost is not in `all`.
  hosts: localhost,all
  sources:
    - eda.builtin.webhook:
        host: "{{ hearth_listen_address | default('127.0.0.1', true) }}"
        port: "{{ hearth_listen_port | default(5000, true) }}"
      filters:
        - hearth.openstack.alarm_hint:
  rules:
    # Aodh can send no token, so anyone may be the caller. The playbook asks Aodh what is firing.
    - name: Look at the alarms of the stack
      condition: event.stack in vars.hearth_stacks
      throttle:
        once_within: 15 seconds
        group_by_attributes:
          - event.stack
      action:
        run_playbook:
          name: hearth.openstack.autoscale
          extra_vars:
            # Without the quotes of JSON, a name such as 1.10 would become a number.
            hearth_name: "{{ event.stack | tojson }}"
