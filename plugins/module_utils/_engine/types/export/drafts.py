"""The resources of an export before they have names, and what they leave out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.credentials import looks_secret
from ...model.index import ObjectId
from ...model.markers import METADATA_KEY, STACK_KEY, unmarked
from ...model.schema import Checker, Invalid, Prop, Properties
from ...template.resource_registry import TEMPLATE_SUFFIXES
from ...template.versions import FIRST_VERSION
from .listing import title_of
from .selection import Selection

_SECRET = "it looks like a credential"


@dataclass(frozen=True)
class Ref:
    """Another object: its resource if it is exported, else its name or its id."""

    kind: str
    id: str
    attribute: str = ""
    by_name: bool = True


@dataclass
class Draft:
    key: ObjectId
    type: str
    properties: Properties
    name: str
    """The object's own, if it has one."""
    noun: str
    after: Ref | None = None
    """What it is named after, if it has no name."""
    is_link: bool = False
    remark: str = ""
    depends_on: list[Ref] = field(default_factory=list)


@dataclass(frozen=True)
class Omission:
    key: ObjectId
    reason: str
    property: str | None = None


def with_refs(value: Any, resolve: Callable[[Ref], Any]) -> Any:
    if isinstance(value, dict):
        return {key: with_refs(item, resolve) for key, item in value.items()}
    if isinstance(value, list):
        return [with_refs(item, resolve) for item in value]
    return resolve(value) if isinstance(value, Ref) else value


def given(**properties: Any) -> Properties:
    return {name: value for name, value in properties.items() if value not in (None, "", [], {})}


def from_body(table: Mapping[str, Prop], body: Body, without: Collection[str] = ()) -> Properties:
    """The properties that the API shows under the table's own names, but for defaults."""
    found = {}
    for name, prop in table.items():
        is_sent = prop.api != "" and prop.change != "nothing" and not prop.refused and not prop.internal
        value = body.get(prop.api or name) if is_sent and name not in (*without, "tenant_id") else None
        if value not in (None, "", [], {}, prop.default, prop.reset):
            found[name] = _value(prop, value)
    return found


def _value(prop: Prop, value: Any) -> Any:
    if prop.fields:
        return from_body(prop.fields, value)
    if prop.item:
        return [_value(prop.item, item) for item in value]
    if prop.lookup and prop.lookup != "project":
        return Ref(prop.lookup, value)
    return int(value) if prop.type == "integer" else value


def _is_read_as_code(key: str, value: str, is_alone: bool) -> bool:
    """HOT has no way to escape a map that looks like a function, or like the name of a file."""
    names_file = key in ("get_file", "TemplateURL") or (key in ("type", "Type") and value.endswith(TEMPLATE_SUFFIXES))
    return names_file or (is_alone and (key in (*FIRST_VERSION, "Ref") or key.startswith("Fn::")))


class Drafts:
    def __init__(self, selection: Selection, context: Context) -> None:
        """The context has no cloud."""
        self.selection, self.listing, self.holdings = selection, selection.listing, selection.holdings
        self._context = context
        self.by_key: dict[ObjectId, Draft] = {}
        self.omissions = [Omission(key, reason) for key, reason in selection.left_out.items()]
        self.inline: dict[str, Properties] = {}
        """By a port's id, the entry of its server's `networks` that stands for it."""

    def has(self, kind: str, id: Any) -> bool:
        return (kind, id) in self.selection.chosen

    def omit(self, key: ObjectId, property: str | None, reason: str) -> None:
        self.omissions.append(Omission(key, reason, property))

    def mistake(self, type_name: str, properties: Properties) -> str | None:
        """Why the type would refuse what the cloud has, such as a protocol that Heat never knew."""
        type, checker = self._context.types.named(type_name), Checker(lambda kind, name: name)
        plain = with_refs(properties, lambda ref: ref.id)
        nulls = {name: value for name, value in type.null_means.items() if name in plain and plain[name] is None}
        checked = checker.table(type.properties, plain | nulls)
        try:
            if not checker.problems:
                type.prepare(checked, self._context)
        except Invalid as mistake:
            checker.problems.append(mistake)
        return f"{type_name} cannot express it: {str(checker.problems[0]).rstrip('.')}" if checker.problems else None

    def add(self, draft: Draft) -> Draft:
        if reason := self.mistake(draft.type, draft.properties):
            self.omit(draft.key, None, reason)
            self.selection.chosen.discard(draft.key)
        else:
            self.by_key[draft.key] = draft
        return draft

    def add_object(
        self,
        kind: str,
        type_name: str,
        body: Body,
        own: Properties | None = None,
        *,
        without: Collection[str] = (),
        noun: str = "",
        after: Ref | None = None,
    ) -> Draft:
        """With what its table reads from the body, and `own` in place of what it cannot."""
        key, table, body = (kind, body["id"]), self._context.types.named(type_name).properties, unmarked(body)
        own = own or {}
        properties = from_body(table, body, (*without, *own, "description", "tags", "metadata"))
        specs = dict(own.get("value_specs", {}))
        properties |= own
        if (text := body.get("description")) and looks_secret(text):
            self.omit(key, "description", _SECRET)
        elif text and "description" in table:
            properties["description"] = text
        elif text and "value_specs" in table:
            properties["value_specs"] = specs | {"description": text}
        elif text:
            self.omit(key, "description", f"{type_name} has no such property")
        if tags := body.get("tags"):
            kept = sorted(tag for tag in tags if not looks_secret(tag)) if "tags" in table else []
            properties |= given(tags=kept)
            if len(kept) < len(tags):
                self.omit(key, "tags", "one looks like a credential" if "tags" in table else f"{type_name} has none")
        ordered = {name: properties[name] for name in dict.fromkeys(("name", *table)) if name in properties}
        return self.add(Draft(key, type_name, ordered, body.get("name") or "", noun or title_of(kind), after))

    def add_link(self, type_name: str, after: Ref, noun: str, **properties: Any) -> Draft:
        key = (type_name, str(with_refs(list(properties.values()), lambda ref: ref.id)))
        return self.add(Draft(key, type_name, properties, "", noun, after, is_link=True))

    def metadata(self, key: ObjectId, held: Mapping[str, str], property: str = "metadata") -> dict[str, str]:
        """What is left out stays on the object, as an addition."""
        kept = {}
        for name, value in sorted(held.items()):
            if looks_secret(value, name):
                self.omit(key, f"{property}.{name}", _SECRET)
            elif _is_read_as_code(name, value, is_alone=False):
                self.omit(key, f"{property}.{name}", "HOT would take it for the name of a file")
            elif name not in (METADATA_KEY, STACK_KEY):
                kept[name] = value
        if len(kept) == 1 and _is_read_as_code(*next(iter(kept.items())), is_alone=True):
            self.omit(key, f"{property}.{kept.popitem()[0]}", "HOT would take it for a function")
        return kept
