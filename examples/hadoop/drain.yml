---
# For hearth_before_batch. The batch's workers still run, and they stay if this fails.
# As hearth_verify of a scale-in, it drains all workers that leave.
- name: Decommission the workers
  delegate_to: "{{ hearth_name }}.master"
  become: true
  when: workers | length > 0
  vars:
    going: "{{ hearth_batch_hosts or hearth_leaving_hosts }}"
    workers: "{{ going | reject('==', hearth_name ~ '.master') | map('extract', hostvars, ['hearth', 'name']) | list }}"
  block:
    - name: Exclude them
      ansible.builtin.lineinfile:
        path: "{{ hadoop_conf | default('/etc/hadoop/conf') }}/dfs.exclude"
        line: "{{ item }}"
        create: true
        mode: "0644"
      loop: "{{ workers }}"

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
