"""An export, and its import."""

import re

MARKER = re.compile(r" ?\[hearth [^]]*\]")


def exported(stack, **options) -> dict:
    return stack.call("stack_export", name=None, **options).unchanged().returned


def without_markers(value):
    if isinstance(value, dict):
        return {key: without_markers(item) for key, item in value.items() if key not in ("hearth", "hearth_stack")}
    if isinstance(value, list):
        return [without_markers(item) for item in value if not str(item).startswith("hearth-")]
    return MARKER.sub("", value) if isinstance(value, str) else value


def round_trip(stack, project) -> dict:
    """Exports all, and imports it: only markers change, and afterwards nothing is left to do or to export."""
    before, found = without_markers(project.snapshot()), exported(stack)
    print(found["template"])
    run = stack.deploy(found["template"], flags=("--diff",), **{"import": found["import"]}).succeeded()
    assert set(run.actions().values()) == {"import"}, run.printed
    assert not [change for change in run.returned["changes"] if change["properties"]], run.printed
    assert without_markers(project.snapshot()) == before
    plan = stack.deploy(found["template"], flags=("--check", "--diff")).unchanged()
    assert plan.returned["changes"] == [], plan.printed
    assert exported(stack)["import"] == {}
    return found
