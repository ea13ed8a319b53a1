---
# For hearth_before_batch. The batch's workers still run, and they stay if this fails.
- name: Decommission the workers
  delegate_to: "{{ hearth_name }}.master"
  become: true
  when: workers | length > 0
  vars:
    workers: "{{ hearth_batch_hosts | reject('==', hearth_name ~ '.master') | map('extract', hostvars, ['hearth', 'name']) | list }}"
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
