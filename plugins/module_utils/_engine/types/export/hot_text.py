"""Gives drafts their names, and writes them as HOT."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from ...model.index import ObjectId
from ...text import printable
from ...values import leaves
from .drafts import Draft, Drafts, Ref, with_refs

if TYPE_CHECKING:
    import yaml

_LONGEST_NAME = 48
_HEAD = "heat_template_version: 2021-04-16\ndescription: Exported from objects that exist.\n\nresources:"


def _word(text: str) -> str:
    """Without the random end of a default name."""
    plain = unicodedata.normalize("NFKD", re.sub(r"-[0-9a-f]{12}$", "", text)).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", plain.lower())[:_LONGEST_NAME].strip("_")


def names_of(drafts: Drafts) -> dict[ObjectId, str]:
    """Each after its object's own name, or else after what it belongs to. Of namesakes, a server keeps the name."""
    names: dict[ObjectId, str] = {}
    taken: set[str] = set()
    tried: Counter[str] = Counter()

    def name(draft: Draft) -> str:
        if draft.key not in names:
            own, noun = _word(draft.name), _word(draft.noun)
            if own and not own[0].isalpha():
                own = f"{noun}_{own}"
            stem = own or "_".join(filter(None, [parent(draft.after), noun]))
            if stem in taken and not stem.endswith(noun) and kinds.get(stem) != draft.type:
                stem = f"{stem}_{noun}"
            chosen = stem
            while chosen in taken:
                tried[stem] += 1
                chosen = f"{stem}_{tried[stem] + 1}"
            names[draft.key], kinds[chosen] = chosen, draft.type
            taken.add(chosen)
        return names[draft.key]

    def parent(ref: Ref | None) -> str:
        if ref is None:
            return ""
        draft = drafts.by_key.get((ref.kind, ref.id))
        word = name(draft) if draft else _word(drafts.listing.get(ref.kind, ref.id).get("name") or "")
        return word if word[:1].isalpha() else ""

    kinds: dict[str, str] = {}
    for draft in sorted(drafts.by_key.values(), key=lambda each: (not _word(each.name), each.key[0] != "server")):
        name(draft)
    return names


class _OnOneLine(dict[str, Any]):
    pass


@cache
def _dumper() -> type[yaml.SafeDumper]:
    import yaml

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

        def ignore_aliases(self, data: Any) -> bool:
            return True

    def sequence(dumper: Dumper, items: list[Any]) -> yaml.Node:
        is_short = not any(isinstance(item, dict) for item in items) and len(str(items)) < 80
        rows = [_OnOneLine(item) if isinstance(item, dict) and len(str(item)) < 130 else item for item in items]
        return dumper.represent_sequence("tag:yaml.org,2002:seq", rows, flow_style=is_short)

    Dumper.add_representer(list, sequence)
    Dumper.add_representer(
        _OnOneLine, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True)
    )
    return Dumper


def _yaml(data: dict[str, Any]) -> str:
    import yaml

    # PyYAML would leave bidi overrides and the like as they are.
    is_safe = printable(text := " ".join(map(str, _keys_and_leaves(data)))) == text
    return yaml.dump(data, Dumper=_dumper(), sort_keys=False, width=2**16, allow_unicode=is_safe)


def _keys_and_leaves(value: Any) -> Iterable[Any]:
    if not isinstance(value, dict):
        return leaves(value)
    return [each for key, item in value.items() for each in (key, *_keys_and_leaves(item))]


def hot_text(drafts: Drafts, names: Mapping[ObjectId, str]) -> str:
    def resolve(ref: Ref) -> Any:
        if name := names.get((ref.kind, ref.id)):
            return _OnOneLine({"get_attr": [name, ref.attribute]} if ref.attribute else {"get_resource": name})
        if ref.attribute:
            return drafts.listing.get(ref.kind, ref.id)[ref.attribute]
        return drafts.listing.name_or_id(ref.kind, ref.id) if ref.by_name else ref.id

    remarks: dict[ObjectId, list[str]] = {
        key: [each.remark] if each.remark else [] for key, each in drafts.by_key.items()
    }
    for each in drafts.omissions:
        if each.key in remarks:
            remarks[each.key].append(f"{each.property}: {each.reason}.")
    blocks = []
    for key, draft in drafts.by_key.items():
        after = [names[each.kind, each.id] for each in draft.depends_on if (each.kind, each.id) in names]
        parts = {"type": draft.type, "depends_on": after, "properties": with_refs(draft.properties, resolve)}
        text = _yaml({names[key]: {part: value for part, value in parts.items() if value}})
        lines = [*(f"# {printable(remark)}" for remark in remarks[key]), *text.rstrip("\n").split("\n")]
        blocks.append("".join(f"  {line}\n" if line else "\n" for line in lines))
    return f"{_HEAD}\n" + "\n".join(blocks) if blocks else f"{_HEAD} {{}}\n"
