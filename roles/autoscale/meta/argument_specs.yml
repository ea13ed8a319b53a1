---
# Written by tools/role_specs.py from the modules' documentation.
argument_specs:
  main:
    short_description: Apply the scaling policies of the alarms that are firing
    description:
      - The variables are the options of M(hearth.openstack.stack_scale) with C(hearth_) in front. A blank one is
        unset.
      - The module's result is registered as C(hearth_result).
    version_added: 1.2.0
    author: The hearth.openstack contributors
    options:
      hearth_after_batch:
        description:
          - A file of tasks that runs when a batch's servers are up, before their old ones are deleted. They are
            in C(hearth_batch_hosts). If it fails, the run is rolled back.
        type: raw
      hearth_after_rollback:
        description:
          - A file of tasks that runs after a rollback, for the servers that were drained or changed. They are in
            C(hearth_batch_hosts).
        type: raw
      hearth_api_timeout:
        description:
          - Seconds to wait for the answer to one call.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_auth:
        description:
          - What the authentication plugin needs, such as C(auth_url), C(username), C(password) and C(project_name).
          - It is never logged.
          - Type C(dict), or text that reads as one.
        type: raw
      hearth_auth_type:
        description:
          - The authentication plugin, such as V(password) or V(v3applicationcredential).
        type: raw
      hearth_before_batch:
        description:
          - A file of tasks that runs before each batch's servers go down or away, to drain them. They are in C(hearth_batch_hosts).
            If it fails, the run is rolled back.
        type: raw
      hearth_ca_cert:
        description:
          - The path of a CA bundle to verify them with.
        type: raw
      hearth_client_cert:
        description:
          - The path of a client certificate.
        type: raw
      hearth_client_key:
        description:
          - The path of that certificate's key.
        type: raw
      hearth_cloud:
        description:
          - The name of a cloud in C(clouds.yaml), or a dict like an entry of that file.
          - With no connection option, the E(OS_CLOUD) and other C(OS_*) variables, or the only cloud in C(clouds.yaml),
            serve.
        type: raw
      hearth_concurrency:
        description:
          - The most calls in flight. By default it is tuned for each service.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_deployments:
        description:
          - How software deployments reach the servers. It is stored with the stack until it is given again. At
            first it is V(agent).
          - V(agent) - Heat's agent os-collect-config, in the image, polls a Swift temporary URL.
          - V(ssh) - The run pauses, and the role runs the C(script) and C(ansible) configs on the servers. It needs
            no agent and no Swift.
        type: raw
      hearth_directory:
        description:
          - The folder that relative paths start from. The collection's playbooks use the working directory.
        type: raw
      hearth_drift:
        description:
          - What to do about changes that others made in the cloud.
          - V(repair) - Restore what the template declares, and report what others added.
          - V(strict) - Also remove additions, and replace servers that fell into ERROR.
          - V(ignore) - Compare the template with the stack's record alone.
          - By default V(repair).
        type: raw
      hearth_finalize:
        description:
          - With V(false) the run stops before its commit, so that tasks can test the result or drain members that
            are about to go.
          - Replaced servers are then stopped but still exist, and removed members still run.
          - 'C(state: finalized) of M(hearth.openstack.stack) commits, and M(hearth.openstack.stack_rollback) undoes.'
          - Type C(bool), or text that reads as one.
          - By default V(true).
        type: raw
      hearth_host_keys:
        description:
          - How SSH knows the servers that your tasks log in to. V(by_address) is SSH's own way, in which a replaced
            server has a changed key. With V(by_server) each server is a host of its own, trusted on first use.
            V(console) accepts only the keys that cloud-init printed to the console. By default the inventory's
            C(host_keys), or else V(by_address).
        type: raw
      hearth_interface:
        description:
          - Which endpoints of the catalog to use. By default those that the cloud's settings name, or the public
            ones.
          - One of V(public), V(internal), V(admin).
        type: raw
      hearth_lock_timeout:
        description:
          - Seconds to wait for another run on the same stack. By default E(HEARTH_LOCK_TIMEOUT), or else 300.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_max_unavailable:
        description:
          - How many members of a group may be down at once, where the template has no rolling policy. By default
            all.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_message:
        description:
          - Says why the change is made, such as a ticket's number. The stack's history and events keep it, beside
            who made it.
        type: raw
      hearth_name:
        description:
          - The stack's name.
        type: raw
        required: true
      hearth_on_hook:
        description:
          - A file of tasks that runs at each of Heat's hooks, which it sees as C(hearth_hook). If it fails, the
            run is rolled back.
        type: raw
      hearth_pause:
        description:
          - Where the run stops, and returns the result C(paused). A paused run holds no lock, and refuses other
            changes.
          - The same task goes on with it, and M(hearth.openstack.stack_rollback) undoes it.
          - V(batches) - Before the first batch of servers, between batches and after the last.
          - V(hooks) - At each of Heat's hooks in the environment.
          - Type C(list), or text that reads as one.
        type: raw
      hearth_plan_digest:
        description:
          - Run only the plan with this digest, from M(hearth.openstack.stack_diff) or from check mode.
          - Any other plan is refused before a write, with what differs. An empty digest is an error.
          - If the run does not end, the same task with the same digest may finish it.
        type: raw
      hearth_previous_state_passphrase:
        description:
          - The passphrase that the state has now, while C(hearth_state_passphrase) gives the new one.
          - By default E(HEARTH_PREVIOUS_STATE_PASSPHRASE).
        type: raw
      hearth_publish:
        description:
          - Whether to publish the outputs as C(hearth_outputs) with C(set_stats). By default true. Turn it off
            where an output is secret.
        type: raw
      hearth_region_name:
        description:
          - The region. A stack belongs to one project and one region.
        type: raw
      hearth_replace_strategy:
        description:
          - When a replaced server is deleted.
          - V(auto) - As V(keep_old), except where the plan can tell that only deleting first works. The plan shows
            those.
          - V(keep_old) - After the commit. Until then it is stopped, and a rollback brings it back with its disk.
          - V(delete_old) - Before the new one is made. This needs no spare quota and no live host, and cannot be
            undone.
          - By default V(auto).
        type: raw
      hearth_resume:
        description:
          - The C(token) of the pause that the caller has dealt with.
          - Without it the same task returns the same pause again, so a job that is relaunched skips no check.
        type: raw
      hearth_rollback:
        description:
          - Undo a failed run at once. With V(false) it stays to be inspected, continued or rolled back.
          - Type C(bool), or text that reads as one.
          - By default V(true).
        type: raw
      hearth_sdk_log_level:
        description:
          - How much goes into that file. At V(DEBUG) it holds request bodies, and so may hold secrets.
          - One of V(INFO), V(DEBUG).
          - By default V(INFO).
        type: raw
      hearth_sdk_log_path:
        description:
          - A file for the log of openstacksdk.
        type: raw
      hearth_serial:
        description:
          - How many members of a group are made, changed or removed at a time, as in a play's C(serial), such as
            V(2), V(25%) or V([1, "50%"]).
          - A percentage is of the members that change. The last size of a list holds for all further batches.
          - It can only make the batches of the template's rolling policy and of C(hearth_max_unavailable) smaller.
          - Groups then go one after another, and a server outside any group is a batch of one.
        type: raw
      hearth_state_passphrase:
        description:
          - Encrypts and authenticates the state. By default E(HEARTH_STATE_PASSPHRASE).
        type: raw
      hearth_state_store:
        description:
          - Where the stacks' state lives, as V(swift://CONTAINER), a V(postgresql://) URL or a directory.
          - By default E(HEARTH_STATE_STORE), or else V(swift://hearth), or V(swift://hearth-PROJECT_ID) where another
            project has that name.
          - Where the cloud has no object store the default is C(~/.local/state/hearth), with a warning. Under AWX
            that is refused.
        type: raw
      hearth_timeout:
        description:
          - Seconds for a run that changes the cloud. A rollback gets as long again.
          - Type C(int), or text that reads as one.
          - By default V(3600).
        type: raw
      hearth_validate_certs:
        description:
          - Whether to verify the certificates of the APIs.
          - Type C(bool), or text that reads as one.
        type: raw
      hearth_verify:
        description:
          - A file of tasks that runs before the commit and sees the result as C(hearth_result). If it fails, the
            run is rolled back.
        type: raw
      hearth_wait:
        description:
          - Accepted for playbooks written for C(openstack.cloud). A run always lasts until it is done, and V(false)
            draws a warning.
          - Use Ansible's C(async) to run in the background.
          - Type C(bool), or text that reads as one.
          - By default V(true).
        type: raw
