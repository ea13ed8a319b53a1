"""Heat's client, played by the collection's modules. All that it tells comes from their results."""

import json
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.heat_suite.shapes import HTTPBadRequest, HTTPNotFound, NoSuchCall, Only, TypeName, Wording
from tests.support.stacks import Call, InProcess


@dataclass
class Run:
    call: Call
    action: str
    refused: bool = False
    """The plan refused it, where Heat would have failed in the run."""


@dataclass
class Inputs:
    """What the test last sent for a stack."""

    files: dict
    environment: dict | str
    parameters: dict
    options: dict = field(default_factory=dict)

    @property
    def registry(self):
        parsed = yaml.safe_load(self.environment) if isinstance(self.environment, str) else self.environment
        return (parsed or {}).get("resource_registry") or {}


class Attributes:
    """Of a top-level resource. Each is read as a user would: through an output, in check mode."""

    def __init__(self, driver, options, name):
        self.driver, self.options, self.name = driver, options, name

    def __getitem__(self, key):
        original = Path(self.options["template"])
        template = yaml.safe_load(original.read_text()) | {"outputs": {"it": {"value": {"get_attr": [self.name, key]}}}}
        asking = original.with_name("asking.yaml")
        asking.write_text(yaml.safe_dump(template))
        result = self.driver.call("stack", flags=("--check",), **self.options | {"template": str(asking)})
        if not result.ok or result.actions() or result.outputs["it"] is None:
            raise KeyError(key)
        return result.outputs["it"]

    def __contains__(self, key):
        try:
            self[key]
        except KeyError:
            return False
        return True


class Heat:
    def __init__(self, project, scratch):
        self.project, self.scratch = project, scratch
        self.runs: dict[str, Run] = {}
        self.inputs: dict[str, Inputs] = {}
        self.places: dict[str, tuple[str, str]] = {}
        """By each id that a result has held: the stack's name, and the address of the nested stack or ""."""
        self.expected = ""
        """The status that the test is waiting for, while it does."""
        self.stacks = Only(
            "stacks",
            **{name: getattr(self, name) for name in ("create", "update", "delete", "abandon", "get", "list", "files")},
            **{name: getattr(self, name) for name in ("preview", "preview_update", "validate")},
            **{name: getattr(self, name) for name in ("output_show", "output_list", "snapshot", "restore")},
        )
        self.resources = Only(
            "resources", list=self.members, get=self.member, signal=self.signal, metadata=self.metadata
        )
        self.events = Only("events", list=self.event_list)
        self.actions = Only(
            "actions",
            cancel_update=self.undo,
            cancel_without_rollback=self.cancel,
            suspend=self.suspend,
            resume=self.resume,
        )

    def __getattr__(self, name):
        raise NoSuchCall(name)

    def driver(self, name):
        return InProcess(self.project, self.scratch, name)

    def locate(self, identifier):
        name, last = identifier.split("/")[0], identifier.split("/")[-1]
        if name in self.runs:
            return name, ""
        if last in self.places and self.places[last][0] in self.runs:
            return self.places[last]
        raise HTTPNotFound(identifier)

    def top_level(self, identifier, what):
        name, address = self.locate(identifier)
        if address:
            raise NoSuchCall(f"{what} of a nested stack by itself")
        return name

    def facts(self, name, missing_ok=False, include=("events",)):
        stacks = self.driver(name).call("stack_info", include=list(include)).succeeded().returned["stacks"]
        if not stacks and not missing_ok:
            raise HTTPNotFound(name)
        for found in stacks:
            self.places[found["id"]] = name, ""
            self.places |= {each["id"]: (name, each["address"]) for each in found["nested_stacks"]}
        return stacks[0] if stacks else None

    def options(self, name, template=None, parameters=None, existing=False, tags=None, **sent):
        for key in ("adopt_stack_data", "template_url"):
            if sent.get(key):
                raise NoSuchCall(key)
        options = {"parameters": parameters or None}
        if tags or not existing:
            options["tags"] = tags.split(",") if isinstance(tags, str) else tags or []
        if template is None:
            return options
        files, environment = dict(sent.get("files") or {}), sent.get("environment") or {}
        if existing:
            # Heat's PATCH with a template: a user of the modules gives the other inputs again.
            old = self.inputs[name]
            files, environment = old.files | files, old.environment | environment
            options["parameters"] = (old.parameters | (parameters or {})) or None
        self.inputs[name] = Inputs(dict(files), environment, parameters or {}, options)
        # Every file stays inside the scratch folder.
        for path in [path for path in files if path.startswith("/") or "://" in path]:
            stem, _, suffix = path.rpartition(".")
            local = re.sub(r"\W+", "_", stem).strip("_") + "." + suffix
            files[local] = files.pop(path)
            template = (template if isinstance(template, str) else json.dumps(template)).replace(path, local)
        assert not any(".." in path for path in files)
        options |= self.driver(name).inputs(template, environment, files)
        folder = Path(options["template"]).parent
        options["environment"] += [str(folder / each) for each in sent.get("environment_files") or ()]
        return options

    def begin(self, name, action, module="stack", **options):
        """Returns as Heat's API does: once the request is checked, while the run goes on."""
        self.stop(name)
        earlier, call = self.runs.get(name), self.driver(name).start(module, **options)
        run = self.runs[name] = Run(call, action)
        while call.running() and not call.lines:
            time.sleep(0.005)
        if not call.running() and not call.finish().ok and "stack" not in call.returned:
            if "FAILED" not in self.expected:
                self.runs[name] = earlier or run
                raise HTTPBadRequest(call.returned["msg"])
            run.refused = True

    def stop(self, name):
        if name in self.runs and self.runs[name].call.running():
            self.runs[name].call.cancel()
            self.runs[name].call.finish()

    def create(self, stack_name, disable_rollback=True, **sent):
        self.begin(stack_name, "CREATE", rollback=not disable_rollback, **self.options(stack_name, **sent))
        return {"stack": {"id": self.get(stack_name).id}}

    def update(self, stack_id, disable_rollback=True, stack_name=None, **sent):
        name = self.top_level(stack_id, "an update")
        self.begin(name, "UPDATE", rollback=not disable_rollback, **self.options(name, **sent))

    def delete(self, stack_id, state="absent"):
        name = self.top_level(stack_id, "a delete")
        self.stop(name)
        self.driver(name).call("stack", state=state).succeeded()
        del self.runs[name]

    def abandon(self, stack_id):
        self.delete(stack_id, "abandoned")
        raise NoSuchCall("the data that abandon returns")

    def act(self, stack_id, action, module, **options):
        name = self.top_level(stack_id, action.lower())
        self.begin(name, action, module, **options)
        self.runs[name].call.finish().succeeded()

    def suspend(self, stack_id):
        self.act(stack_id, "SUSPEND", "stack", state="suspended")

    def resume(self, stack_id):
        self.act(stack_id, "RESUME", "stack", state="resumed")

    def snapshot(self, stack_id, name="snapshot"):
        self.act(stack_id, "SNAPSHOT", "stack_snapshot", snapshot=name)
        return {"id": name}

    def restore(self, stack_id, snapshot_id):
        self.act(stack_id, "RESTORE", "stack_snapshot", snapshot=snapshot_id, state="restored")

    def cancel(self, stack_id):
        self.stop(self.locate(stack_id)[0])

    def undo(self, stack_id):
        self.cancel(stack_id)
        self.driver(self.locate(stack_id)[0]).call("stack_rollback").succeeded()

    def preview(self, stack_name, **sent):
        result = self.driver(stack_name).call("stack", flags=("--check",), **self.options(stack_name, **sent))
        raise NoSuchCall("the shape of Heat's preview") if result.ok else HTTPBadRequest(result.message)

    def validate(self, **sent):
        options = {key: value for key, value in self.options("validated", **sent).items() if key != "tags"}
        result = self.driver("validated").call("template_info", name=None, **options)
        raise NoSuchCall("the shape of Heat's validation") if result.ok else HTTPBadRequest(result.message)

    def _status(self, run, running, facts):
        """With its reason. It fails at once if the run has ended otherwise than the test expects."""
        status, reason = facts.get("status"), facts.get("status_reason")
        failed = not running and run.call.returned.get("failed")
        if not running and not failed and "FAILED" in self.expected:
            raise AssertionError(f"succeeded, where {self.expected} is expected")
        if failed and self.expected in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
            self.expected = ""
            raise AssertionError(run.call.returned["msg"])
        if running or "IN_PROGRESS" in self.expected:  # or it was over before the first look
            return f"{run.action}_IN_PROGRESS", reason
        if run.refused:
            return f"{run.action}_FAILED", run.call.returned["msg"]
        if run.action == "UPDATE" and status in ("CREATE_COMPLETE", "CREATE_FAILED"):
            return status.replace("CREATE", "UPDATE"), reason
        return status, reason

    def get(self, stack_id, resolve_outputs=True):
        name, address = self.locate(stack_id)
        run = self.runs[name]
        if self.expected and "IN_PROGRESS" not in self.expected:
            run.call.thread.join(5)  # each look costs as much as a small run
        running, facts = run.call.running(), self.facts(name, missing_ok=True)
        while facts is None and running:
            running, facts = run.call.running(), self.facts(name, missing_ok=True)
        if facts is None and not run.call.returned.get("failed"):
            raise HTTPNotFound(name)
        facts = facts or run.call.returned.get("stack") or {"id": name, "outputs": [], "parameters": {}, "tags": []}
        status, reason = self._status(run, running, facts)
        if address:
            nested = {each["address"]: each for each in facts.get("nested_stacks", ())}
            if address not in nested:
                raise HTTPNotFound(stack_id)
            parent = nested.get(nested[address]["parent"], facts)["id"]
            own = {"id": nested[address]["id"], "stack_name": _nested_name(name, address), "parent": parent}
        else:
            outputs = [
                each | {"description": each["description"] or "No description given"} for each in facts["outputs"]
            ]
            own = {"id": facts["id"], "stack_name": name, "parent": None}
            own |= {"outputs": outputs, "parameters": facts["parameters"]}
        return Only(
            "nested stack" if address else "stack",
            **own,
            stack_status=status,
            stack_status_reason=Wording(reason or ""),
            action=status.split("_")[0],
            deletion_time=None,
            tags=facts["tags"] or None,
        )

    def list(self, **_):
        return [self.get(name) for name in self.runs]

    def files(self, stack_id):
        name, _ = self.locate(stack_id)
        stored = self.facts(name, include=["bundle"])["bundle"]["files"]
        return {key: text for key, text in stored.items() if key in self.inputs[name].files}

    def output_list(self, stack_id):
        outputs = self.get(stack_id).outputs
        return {"outputs": [{key: each[key] for key in ("output_key", "description")} for each in outputs]}

    def output_show(self, stack_id, key):
        return {"output": next(each for each in self.get(stack_id).outputs if each["output_key"] == key)}

    def members(self, stack_id, nested_depth=0, filters=None, **_):
        if filters:
            raise NoSuchCall("filters on a list of resources")
        name, base = self.locate(stack_id)
        facts, inputs = self.facts(name), self.inputs[name]
        leaves = {
            each["address"]: each for each in facts["resources"] if not each["retired"] and each["status"] != "gone"
        }
        nested = {each["address"]: each for each in facts["nested_stacks"]}
        statuses = {each["address"]: each["status"] for each in facts["events"] if "DELETE" not in each["status"]}
        if self.runs[name].call.running():
            statuses |= {
                each["address"]: "CREATE_IN_PROGRESS" for each in facts["resources"] if each["status"] == "creating"
            }
        found, prefix = [], f"{base}/" if base else ""
        for address, each in sorted((leaves | nested).items()):
            if not address.startswith(prefix) or address.removeprefix(prefix).count("/") > nested_depth:
                continue
            above, _, short = address.rpartition("/")
            links = [{"rel": "stack", "href": f"{name}/{nested.get(above, facts)['id']}"}]
            if address in nested:
                links.append({"rel": "nested", "href": f"{_nested_name(name, address)}/{each['id']}"})
            readable = address not in nested and not above
            found.append(
                Only(
                    "resource",
                    resource_name=short,
                    links=links,
                    parent_resource=above.rpartition("/")[2] or None,
                    physical_resource_id=each["id"],
                    resource_type=TypeName(each["type"], inputs.registry, address in nested),
                    resource_status=statuses.get(address, facts["status"] if address in nested else "CREATE_COMPLETE"),
                    resource_status_reason="",
                    **({"attributes": Attributes(self.driver(name), inputs.options, short)} if readable else {}),
                )
            )
        return found

    def member(self, stack_id, resource_name, **_):
        for each in self.members(stack_id):
            if each.resource_name == resource_name:
                return each
        raise HTTPNotFound(resource_name)

    def metadata(self, stack_id, resource_name):
        """Heat keeps a group's `scaling_in_progress` there. Here a scale has ended when its module returns."""
        if "Scaling" in self.member(stack_id, resource_name).resource_type:
            return {}
        raise NoSuchCall("resources.metadata")

    def signal(self, stack_id, resource_name, data=None):
        name, base = self.locate(stack_id)
        if "ScalingPolicy" not in self.member(stack_id, resource_name).resource_type:
            raise NoSuchCall("resources.signal")
        self.driver(name).call("stack_scale", policy=f"{base}/{resource_name}".lstrip("/")).succeeded()

    def event_list(self, stack_id, resource_name=None):
        name, _ = self.locate(stack_id)
        return [
            Only(
                "event",
                resource_name=each["address"] or name,
                resource_status=each["status"],
                resource_status_reason=each["reason"],
            )
            for each in self.facts(name)["events"]
            if resource_name in (None, each["address"])
        ]

    def preview_update(self, stack_id, show_nested=False, disable_rollback=True, **sent):
        name, _ = self.locate(stack_id)
        kept = self.inputs[name]
        result = self.driver(name).call("stack_diff", **self.options(name, **sent)).succeeded()
        self.inputs[name] = kept
        words = {"create": "added", "update": "updated", "replace": "replaced", "delete": "deleted", None: "unchanged"}
        changes = {word: [] for word in words.values()}
        actions = dict.fromkeys(each["address"] for each in self.facts(name)["resources"]) | result.actions()
        for address, action in actions.items():
            *above, short = address.split("/")
            changes[words[action]].append({"resource_name": short} | ({"parent_resource": above[-1]} if above else {}))
        return {"resource_changes": changes}


def _nested_name(stack, address):
    return f"{stack}-{address.replace('/', '-')}"
