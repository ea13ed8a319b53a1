---
# For hearth_verify. The workers that are about to go still run, and they stay if this fails.
- name: Drain the workers that leave
  delegate_to: "{{ hearth_name }}.master"
  become: true
  when: hearth_leaving_hosts | length > 0
  vars:
    leaving: "{{ hearth_leaving_hosts | map('extract', hostvars, ['hearth', 'name']) | list }}"
  block:
    # Unlike a host that is unreachable, this task's failure is rolled back.
    - name: Reach the master
      ansible.builtin.wait_for_connection:
        timeout: 60

    - name: Exclude them
      ansible.builtin.copy:
        dest: "{{ hadoop_conf | default('/etc/hadoop/conf') }}/dfs.exclude"
        content: "{{ leaving | join('\n') }}\n"
        mode: "0644"

    - name: Tell the name node
      ansible.builtin.command: hdfs dfsadmin -refreshNodes
      changed_when: true

    - name: Wait until their blocks are elsewhere
      ansible.builtin.command: hdfs dfsadmin -report -decommissioning
      register: report
      until: "'Decommissioning datanodes (0)' in report.stdout"
      retries: 360
      delay: 10
      changed_when: false
