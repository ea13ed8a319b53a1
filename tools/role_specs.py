"""Writes each role's argument spec, metadata and README from the modules' documentation.

Run `make generated` after changing an option; a test fails while the files are behind.
"""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
HEADER = "---\n# Written by tools/role_specs.py from the modules' documentation.\n"
DIRECTORY = "The folder that relative paths start from. The collection's playbooks use the working directory."
CONCLUSION = {
    "verify": "A file of tasks that runs before the commit and sees the result as C(hearth_result). "
    "If it fails, the run is rolled back.",
    "host_keys": "How SSH knows the servers that your tasks log in to. V(by_address) is SSH's own way, in which a "
    "replaced server has a changed key. With V(by_server) each server is a host of its own, trusted on first use. "
    "V(console) accepts only the keys that cloud-init printed to the console. By default the inventory's "
    "C(host_keys), or else V(by_address).",
    "before_batch": "A file of tasks that runs before each batch's servers go down or away, to drain them. "
    "They are in C(hearth_batch_hosts). If it fails, the run is rolled back.",
    "after_batch": "A file of tasks that runs when a batch's servers are up, before their old ones are deleted. "
    "They are in C(hearth_batch_hosts). If it fails, the run is rolled back.",
    "after_rollback": "A file of tasks that runs after a rollback, for the servers that were drained or changed. "
    "They are in C(hearth_batch_hosts).",
    "on_hook": "A file of tasks that runs at each of Heat's hooks, which it sees as C(hearth_hook). "
    "If it fails, the run is rolled back.",
    "publish": "Whether to publish the outputs as C(hearth_outputs) with C(set_stats). By default true. "
    "Turn it off where an output is secret.",
}
_HOST_KEYS = {"host_keys": CONCLUSION["host_keys"]}
SHAPES_A_DEPLOY = (
    "template environment parameters secret_parameters search_path remote_src protect moved replace reset_sizes tags "
    "keep_parameters alarm_receiver replace_strategy max_unavailable drift finalize serial pause resume"
)


@dataclass
class Role:
    summary: str
    module: str | None
    without: str = ""
    own: dict[str, str] = field(default_factory=dict)
    added: str = "1.0.0"


ROLES = {
    "validate": Role("Check a template with no cloud", "template_info"),
    "plan": Role(
        "Show what a deploy would change, and publish the plan and its digest",
        "stack_diff",
        own={"verify": "What the deploy will be given. Here it only makes the plan stop before the commit too."}
        | dict.fromkeys(
            ("before_batch", "after_batch", "on_hook"),
            "What the deploy will be given. Here it only makes the plan show the pauses.",
        ),
    ),
    "deploy": Role("Create or update a stack, verify it and publish its outputs", "stack", "lost_state", CONCLUSION),
    "scale": Role("Grow or shrink a group", "stack_scale", own=CONCLUSION),
    "autoscale": Role(
        "Apply the scaling policies of the alarms that are firing",
        "stack_scale",
        "group count remove policy alarms",
        CONCLUSION,
        "1.2.0",
    ),
    "replace": Role("Replace a server and keep its ports", "server_replace", own=CONCLUSION),
    "rollback": Role("Undo a run, or return to an earlier revision", "stack_rollback", "resume", _HOST_KEYS),
    "snapshot": Role("Take, restore or delete a snapshot of a stack", "stack_snapshot", "resume", _HOST_KEYS, "1.1.0"),
    "drift": Role(
        "Fail if the cloud differs from what a stack, or every stack, records",
        "stack_info",
        "include owner view address output limit",
    ),
    "destroy": Role(
        "Delete a stack",
        "stack",
        SHAPES_A_DEPLOY,
        {"state": "V(abandoned) forgets the stack and leaves its resources. By default they are deleted."} | _HOST_KEYS,
    ),
    "adopt": Role("Take a live stack over from Heat", "stack_adopt"),
    "export": Role(
        "Write a template for objects that no stack holds",
        "stack_export",
        own={
            "dest": "Where the template goes on the controller. For V(shop.yaml), the ids go to V(shop.import.yml), as "
            "C(hearth_import). A path with no extension is a folder, which gets V(template.yaml) and V(import.yml). "
            "A file with other content is never overwritten. By default both are only shown."
        },
        added="1.1.0",
    ),
    "conclude": Role("Internal, the end that deploy, scale, autoscale and replace share", None),
}


def strings_of(path: Path) -> dict[str, Any]:
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    return {
        ast.unparse(node.targets[0]): node.value.value for node in assignments if isinstance(node.value, ast.Constant)
    }


def documented_options(module: str) -> dict[str, dict[str, Any]]:
    documentation = yaml.safe_load(strings_of(ROOT / f"plugins/modules/{module}.py")["DOCUMENTATION"])
    fragments = strings_of(ROOT / "plugins/doc_fragments/options.py")
    options: dict[str, dict[str, Any]] = {}
    for reference in documentation["extends_documentation_fragment"]:
        name = reference.removeprefix("hearth.openstack.options").lstrip(".").upper() or "DOCUMENTATION"
        fragment = yaml.safe_load(fragments[name])
        options |= fragment["options"]
        # A module may not list an option that only its action plugin takes, so a note describes it.
        for note in fragment.get("notes", ()):
            if found := re.match(r"The option C\((\w+)\) says (.*)", note):
                options[found[1]] = {"description": f"Says {found[2]}", "type": "str"}
    del options["sealed_inputs"]
    return options | dict(documentation["options"])


def variable(option: dict[str, Any]) -> dict[str, Any]:
    """Its type is raw and it has no choices, since a blank survey answer must pass; the module checks the rest."""
    lines = [option["description"]] if isinstance(option["description"], str) else list(option["description"])
    if isinstance(choices := option.get("choices"), dict):
        lines += [f"V({choice}) - {meaning}" for choice, meaning in choices.items()]
    elif choices:
        lines.append("One of " + ", ".join(f"V({choice})" for choice in choices) + ".")
    if option["type"] not in ("str", "raw"):
        lines.append(f"Type C({option['type']}), or text that reads as one.")
    if "default" in option:
        lines.append(
            f"By default V({str(option['default']).lower() if option['type'] == 'bool' else option['default']})."
        )
    described = [re.sub(r"\bO\((\w)", r"C(hearth_\1", line) for line in lines]
    return {"description": described, "type": "raw"} | ({"required": True} if option.get("required") else {})


def argument_spec(role: Role) -> dict[str, Any]:
    options = documented_options(role.module) if role.module else {}
    variables = {name: variable(option) for name, option in options.items() if name not in role.without.split()}
    variables |= {
        name: {"description": [text], "type": "raw"} for name, text in (role.own | {"directory": DIRECTORY}).items()
    }
    description = [
        f"The variables are the options of M(hearth.openstack.{role.module}) with C(hearth_) in front. "
        "A blank one is unset.",
        "The module's result is registered as C(hearth_result).",
    ]
    return {
        "short_description": role.summary,
        "description": description,
        "version_added": role.added,
        "author": "The hearth.openstack contributors",
        "options": {f"hearth_{name}": variables[name] for name in sorted(variables)},
    }


class Dumper(yaml.SafeDumper):
    """Indents lists, as yamllint wants."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def generated() -> dict[Path, str]:
    oldest = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["requires_ansible"].removeprefix(">=")
    files = {}
    for name, role in ROLES.items():
        folder = ROOT / "roles" / name
        about = {"author": "The hearth.openstack contributors", "description": role.summary}
        meta = {"galaxy_info": about | {"license": "GPL-3.0-or-later", "min_ansible_version": oldest}}
        documents = {"main": meta} | (
            {"argument_specs": {"argument_specs": {"main": argument_spec(role)}}} if role.module else {}
        )
        for file, document in documents.items():
            files[folder / f"meta/{file}.yml"] = HEADER + yaml.dump(document, Dumper=Dumper, sort_keys=False, width=110)
        variables = f" `ansible-doc -t role hearth.openstack.{name}` lists its variables." if role.module else ""
        files[folder / "README.md"] = (
            f"# hearth.openstack.{name}\n\n{role.summary}.{variables}\nSee [the roles](../../docs/roles.md).\n"
        )
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
