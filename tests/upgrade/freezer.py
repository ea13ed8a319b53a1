"""A sandbox's tables as JSON, and back."""

import base64
import contextlib
import json
import re
import sys
from collections import Counter
from pathlib import Path

from tests.sandbox.cloud import Kind, Table
from tests.sandbox.server import Sandbox

FROZEN = Path(__file__).with_name("frozen")
# What JSON lacks is written as {"$set": [...]} and the like. {"$row": [table, id]} stands for another row.
DECODERS = {"$set": set, "$tuple": tuple, "$counter": Counter, "$text": str.encode, "$base64": base64.b64decode}


def kinds() -> dict[str, Kind]:
    """By service and variable, as in `nova.SERVERS`, so that a table may move between a service's files."""
    found = {}
    for name, module in sorted(sys.modules.items()):
        if name.startswith("tests.sandbox."):
            service = name.removeprefix("tests.sandbox.").removeprefix("services.").split(".")[0]
            # Not those that the module imports.
            assigned = " ".join(re.findall(r"^([A-Z_, ]+) = ", Path(module.__file__).read_text(), re.MULTILINE))
            for key in re.findall(r"\w+", assigned):
                if isinstance(kind := getattr(module, key), Kind):
                    assert found.setdefault(f"{service}.{key}", kind) is kind, f"{service} has two tables {key}"
    return found


def freeze(sandbox: Sandbox) -> dict[str, list[dict]]:
    """All but the tokens."""
    cloud, names = sandbox.cloud, {kind: name for name, kind in kinds().items()}
    assert not cloud._due, "work that is still due cannot be frozen"
    tables = {names[kind]: list(table) for kind, table in cloud._tables.items() if names[kind] != "keystone.TOKENS"}
    rows = {id(row): [name, row["id"]] for name, table in tables.items() for row in table}

    def encode(value):
        match value:
            case dict() if id(value) in rows:
                return {"$row": rows[id(value)]}
            case Counter():
                return {"$counter": dict(value)}
            case dict():
                return fields(value)
            case list():
                return [encode(each) for each in value]
            case set():
                return {"$set": sorted(value)}
            case tuple():
                return {"$tuple": encode(list(value))}
            case bytes():
                with contextlib.suppress(UnicodeDecodeError):
                    return {"$text": value.decode()}
                return {"$base64": base64.b64encode(value).decode()}
        return value

    def fields(row):
        assert all(isinstance(key, str) for key in row), row
        return {key: encode(value) for key, value in row.items()}

    return {name: [fields(row) for row in table] for name, table in sorted(tables.items()) if table}


def thaw(sandbox: Sandbox, tables: dict[str, list[dict]]) -> None:
    """Replaces these tables. One that the sandbox has gained since keeps its initial contents."""
    known = kinds()
    assert tables.keys() <= known.keys(), f"the sandbox has lost {tables.keys() - known.keys()}: see README.md"
    rows = {(name, row["id"]): {} for name, table in tables.items() for row in table}

    def decode(value):
        match value:
            case {"$row": [name, key]}:
                return rows[name, key]
            case dict() if len(value) == 1 and (tag := next(iter(value))) in DECODERS:
                return DECODERS[tag](decode(value[tag]))
            case dict():
                return {key: decode(each) for key, each in value.items()}
            case list():
                return [decode(each) for each in value]
        return value

    for name, table in tables.items():
        for row in table:
            rows[name, row["id"]].update(decode(row))
    with sandbox.cloud.lock:
        sandbox.cloud._tables |= {known[name]: Table(known[name]) for name in tables}
        for (name, _), row in rows.items():
            sandbox.cloud[known[name]].add(row)


def as_text(value, depth: int = 3) -> str:
    """JSON with a line for each row."""
    if not (depth and value and isinstance(value, dict | list)):
        return json.dumps(value)
    if isinstance(value, dict):
        entries, ends = [f"{json.dumps(key)}: {as_text(each, depth - 1)}" for key, each in value.items()], "{}"
    else:
        entries, ends = [as_text(each, depth - 1) for each in value], "[]"
    return ends[0] + "\n " + ",\n".join(entries).replace("\n", "\n ") + "\n" + ends[1]
