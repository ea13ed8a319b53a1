"""The documentation of the options that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - python >= 3.11
  - openstacksdk
  - PyYAML
  - networkx
  - cryptography
  - yaql
options:
  cloud:
    description:
      - The name of a cloud in C(clouds.yaml), or a dict like an entry of that file.
      - With no connection option, the E(OS_CLOUD) and other C(OS_*) variables, or the only cloud in C(clouds.yaml), serve.
    type: raw
  auth:
    description:
      - What the authentication plugin needs, such as C(auth_url), C(username), C(password) and C(project_name).
      - It is never logged.
    type: dict
  auth_type:
    description: The authentication plugin, such as V(password) or V(v3applicationcredential).
    type: str
  region_name:
    description: The region. A stack belongs to one project and one region.
    type: str
  interface:
    description: Which endpoints of the catalog to use. By default those that the cloud's settings name, or the public ones.
    type: str
    choices: [public, internal, admin]
    aliases: [endpoint_type]
  validate_certs:
    description: Whether to verify the certificates of the APIs.
    type: bool
    aliases: [verify]
  ca_cert:
    description: The path of a CA bundle to verify them with.
    type: str
    aliases: [cacert]
  client_cert:
    description: The path of a client certificate.
    type: str
    aliases: [cert]
  client_key:
    description: The path of that certificate's key.
    type: str
    aliases: [key]
  api_timeout:
    description: Seconds to wait for the answer to one call.
    type: int
  sdk_log_path:
    description: A file for the log of openstacksdk.
    type: str
  sdk_log_level:
    description: How much goes into that file. At V(DEBUG) it holds request bodies, and so may hold secrets.
    type: str
    choices: [INFO, DEBUG]
    default: INFO
  state_store:
    description:
      - Where the stacks' state lives, as V(swift://CONTAINER), a V(postgresql://) URL or a directory.
      - By default E(HEARTH_STATE_STORE), or else V(swift://hearth), or V(swift://hearth-PROJECT_ID) where another project has that name.
      - Where the cloud has no object store the default is C(~/.local/state/hearth), with a warning. Under AWX that is refused.
    type: str
  state_passphrase:
    description: Encrypts and authenticates the state. By default E(HEARTH_STATE_PASSPHRASE).
    type: str
  previous_state_passphrase:
    description:
      - The passphrase that the state has now, while O(state_passphrase) gives the new one.
      - By default E(HEARTH_PREVIOUS_STATE_PASSPHRASE).
    type: str
  lock_timeout:
    description: Seconds to wait for another run on the same stack. By default E(HEARTH_LOCK_TIMEOUT), or else 300.
    type: int
  concurrency:
    description: The most calls in flight. By default it is tuned for each service.
    type: int
  timeout:
    description: Seconds for a run that changes the cloud. A rollback gets as long again.
    type: int
    default: 3600
  wait:
    description:
      - Accepted for playbooks written for C(openstack.cloud). A run always lasts until it is done, and V(false) draws a warning.
      - Use Ansible's C(async) to run in the background.
    type: bool
    default: true
"""

    MODULE = r"""
options:
  sealed_inputs:
    description: Internal. The action plugin sends the files and all that may be secret in it. A task cannot set it.
    type: str
attributes:
  check_mode:
    description: Makes the same plan as a real run, and writes nothing anywhere.
    support: full
  diff_mode:
    description: Shows the plan, where the module makes one.
    support: full
  async:
    description: Runs in the background, without lines of progress.
    support: full
  action_group:
    description: Takes the C(module_defaults) of C(group/hearth.openstack.all).
    support: full
    membership: [hearth.openstack.all]
"""

    NAME = r"""
options:
  name:
    description: The stack's name.
    type: str
    required: true
"""

    TEMPLATE = r"""
options:
  template:
    description:
      - A HOT or CloudFormation template, in YAML or JSON.
      - A path, found on the controller as M(ansible.builtin.copy) finds its source, or an http or https URL.
      - It and every file that it refers to may be encrypted with Ansible Vault. None of them goes through Jinja.
      - For a deployed stack it may be left out. The stored files then serve, and O(parameters) are merged into the stored ones.
      - After an update that failed and was not rolled back, the stored files are those of that update.
    type: str
  environment:
    description: Heat environment files, found as O(template) is. A later one overrides an earlier one.
    type: list
    elements: str
  parameters:
    description:
      - Values for the template's parameters. With O(template), those left out return to their defaults, unless they are kept with C(keep_parameters).
      - Those that the template marks C(hidden) are never shown.
    type: dict
  secret_parameters:
    description: Values for parameters that are to be treated as C(hidden). They are masked even in outputs.
    type: dict
  search_path:
    description: More folders in which to look for nested templates and the files of C(get_file).
    type: list
    elements: str
  remote_src:
    description: Read the files on the host that runs the module, not on the controller. Ansible Vault is not available there.
    type: bool
    default: false
"""

    INTENT = r"""
options:
  protect:
    description:
      - Address patterns, such as V(db) or V(data/*), that no module may replace, rebuild or delete.
      - They are stored with the stack until given again, and follow a resource that is renamed. V([]) lifts them.
    type: list
    elements: str
  moved:
    description: Old addresses, each with its new one. A resource that is renamed this way is not touched.
    type: dict
  import:
    description:
      - Addresses, each with the id of an object that exists. The stack takes the object over, and does not make one.
      - >-
        In the place of an id, a dict with the keys C(stack) and C(address) takes a resource, a group or a nested
        stack from another stack in the same O(state_store).
      - A difference that would replace or rebuild the object is refused, unless O(replace) names it.
      - It may stay in the playbook afterwards.
    type: dict
  replace:
    description:
      - Addresses or patterns, such as V(db) or V(web/*/server), of what to replace in this run.
      - A member or a nested stack stands for all inside it, so its ports and floating IPs are replaced too and their addresses are lost.
        M(hearth.openstack.server_replace) keeps them.
    type: list
    elements: str
  keep_parameters:
    description:
      - With O(template), the parameters that this task and its environments leave out keep the values that the stack was last given.
      - A parameter that was never given follows the default of the new template.
    type: bool
    default: false
  alarm_receiver:
    description:
      - The URL of the webhook of the rulebook C(hearth.openstack.autoscale). The C(alarm_url) and C(signal_url) of each scaling policy then lead to it.
      - It can hold no user, password or query, since Aodh logs the URLs that it calls.
      - It is stored with the stack until given again. V(none) takes it away.
    type: str
    version_added: 1.2.0
  reset_sizes:
    description: Ends the sizes that M(hearth.openstack.stack_scale) set, so that the template's own hold again.
    type: bool
    default: false
  tags:
    description: Tags of the stack, as a list or joined with commas. They are stored until given again.
    type: list
    elements: str
    aliases: [tag]
"""

    STRATEGY = r"""
options:
  replace_strategy:
    description: When a replaced server is deleted.
    type: str
    choices:
      auto: As V(keep_old), except where the plan can tell that only deleting first works. The plan shows those.
      keep_old: After the commit. Until then it is stopped, and a rollback brings it back with its disk.
      delete_old: Before the new one is made. This needs no spare quota and no live host, and cannot be undone.
    default: auto
  max_unavailable:
    description: How many members of a group may be down at once, where the template has no rolling policy. By default all.
    type: int
  drift:
    description: What to do about changes that others made in the cloud.
    type: str
    choices:
      repair: Restore what the template declares, and report what others added.
      strict: Also remove additions, and replace servers that fell into ERROR.
      ignore: Compare the template with the stack's record alone.
    default: repair
"""

    APPROVAL = r"""
options:
  plan_digest:
    description:
      - Run only the plan with this digest, from M(hearth.openstack.stack_diff) or from check mode.
      - Any other plan is refused before a write, with what differs. An empty digest is an error.
      - If the run does not end, the same task with the same digest may finish it.
    type: str
notes:
  - The option C(message) says why the change is made, such as a ticket's number. The stack's history and events keep it, beside who made it.
"""

    PAUSES = r"""
options:
  serial:
    description:
      - How many members of a group are made, changed or removed at a time, as in a play's C(serial), such as V(2), V(25%) or V([1, "50%"]).
      - A percentage is of the members that change. The last size of a list holds for all further batches.
      - It can only make the batches of the template's rolling policy and of O(max_unavailable) smaller.
      - Groups then go one after another, and a server outside any group is a batch of one.
    type: raw
    version_added: 1.1.0
  pause:
    description:
      - Where the run stops, and returns the result C(paused). A paused run holds no lock, and refuses other changes.
      - The same task goes on with it, and M(hearth.openstack.stack_rollback) undoes it.
    type: list
    elements: str
    choices:
      batches: Before the first batch of servers, between batches and after the last.
      hooks: At each of Heat's hooks in the environment.
    version_added: 1.1.0
  resume:
    description:
      - The C(token) of the pause that the caller has dealt with.
      - Without it the same task returns the same pause again, so a job that is relaunched skips no check.
    type: str
    version_added: 1.1.0
"""

    DEPLOYMENTS = r"""
options:
  deployments:
    description:
      - How software deployments reach the servers. It is stored with the stack until it is given again. At first it is V(agent).
    type: str
    choices:
      agent: Heat's agent os-collect-config, in the image, polls a Swift temporary URL.
      ssh: The run pauses, and the role runs the C(script) and C(ansible) configs on the servers. It needs no agent and no Swift.
    version_added: 1.1.0
"""

    RUN = r"""
options:
  rollback:
    description: Undo a failed run at once. With V(false) it stays to be inspected, continued or rolled back.
    type: bool
    default: true
  finalize:
    description:
      - With V(false) the run stops before its commit, so that tasks can test the result or drain members that are about to go.
      - Replaced servers are then stopped but still exist, and removed members still run.
      - "C(state: finalized) of M(hearth.openstack.stack) commits, and M(hearth.openstack.stack_rollback) undoes."
    type: bool
    default: true
"""
