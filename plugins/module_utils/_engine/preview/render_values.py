"""One value, or the difference between two, as lines."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ..text import printable
from ..values import KNOWN_LATER, MASK

Tone = Literal["add", "remove", "change", "note"]

EACH_ITS_OWN = "(each its own)"
_STAND_IN = re.compile(r"\(the id of .*\)")
_WIDTH = 100
_BRIEF = 72
_CONTEXT = 2
_MOST_COMPARED = 1_000_000
"""Pairs of lines. Beyond it, difflib may take too long, and all between the first and last change is shown."""
_BARE_KEY = re.compile(r"[\w:/-]+")


class Line(NamedTuple):
    tone: Tone | None
    text: str


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key_text(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if _stands_in(value):
        return printable(value)
    return printable(json.dumps(value, ensure_ascii=False, default=str))


def _stands_in(value: Any) -> bool:
    """Words in the place of a value."""
    return isinstance(value, str) and (value in (MASK, KNOWN_LATER, EACH_ITS_OWN) or bool(_STAND_IN.fullmatch(value)))


def key_text(key: Any) -> str:
    return key if isinstance(key, str) and _BARE_KEY.fullmatch(key) else inline(key)


def brief(value: Any, width: int = _BRIEF) -> str:
    if isinstance(value, str) and "\n" in value.rstrip("\n"):
        return f"({len(value.splitlines())} lines)"
    text = inline(value)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def difference(name: str, before: Any, after: Any, remark: str = "") -> Iterator[Line]:
    """Nothing that differs is left out or shortened."""
    comment = f"   # {remark}" if remark else ""
    if _both(dict, before, after) and (parts := list(_by_key(before or {}, after or {}))):
        yield Line("change", f"{name}:{comment}")
        yield from indented(parts)
        return
    old, new = inline(before), inline(after)
    too_long = len(old) + len(new) > _WIDTH
    if old == new:
        yield Line("change", f"{name}: {new} ({'a secret changes' if MASK in new else 'set again'}){comment}")
    elif _both(str, before, after) and "\n" in f"{before}{after}":
        yield Line("change", f"{name}:{comment}")
        yield from indented(_text_difference(before, after))
    elif (
        _both(list, before, after) and any(isinstance(item, dict) for item in before or ()) and _overlap(before, after)
    ):
        yield Line("change", f"{name}:{comment}")
        yield from indented(_by_line([*map(inline, before)], [*map(inline, after)], context=0))
    elif too_long and _both(list, before, after):
        yield Line("change", f"{name}:{comment}")
        yield from indented(_by_line([*map(inline, before or ())], [*map(inline, after or ())]))
    elif too_long and not _stands_in(after):
        yield Line("change", f"{name}:{comment}")
        yield from indented([Line("remove", f"- {old}"), Line("add", f"+ {new}")])
    else:
        yield Line("change", f"{name}: {brief(before) if too_long else old} -> {new}{comment}")


def added_lines(name: str, added: Any) -> Iterator[Line]:
    """Keys or items that are there, whatever the plan does with them."""
    if isinstance(added, dict):
        texts = [f"{key_text(key)}: {inline(item)}" for key, item in added.items()]
    else:
        texts = [*map(inline, added if isinstance(added, list) else [added])]
    yield Line("note", f"{name}:")
    yield from indented([Line("note", f"+ {text}") for text in texts])


def indented(lines: Iterator[Line] | Sequence[Line], by: int = 2) -> Iterator[Line]:
    return (Line(tone, " " * by + text) for tone, text in lines)


def _both(cls: type, *values: Any) -> bool:
    return all(value is None or (isinstance(value, cls) and not _stands_in(value)) for value in values)


def _overlap(before: list[Any], after: list[Any] | None) -> bool:
    return not set(map(inline, before)).isdisjoint(map(inline, after or ()))


def _by_key(before: dict[Any, Any], after: dict[Any, Any]) -> Iterator[Line]:
    for key in {**before, **after}:
        if key not in after:
            yield Line("remove", f"- {key_text(key)}: {inline(before[key])}")
        elif key not in before:
            yield Line("add", f"+ {key_text(key)}: {inline(after[key])}")
        elif not _same(before[key], after[key]):
            first, *rest = difference(key_text(key), before[key], after[key])
            yield Line("change", f"~ {first.text}")
            yield from indented(rest)


def _same(before: Any, after: Any) -> bool:
    """As ==, but 1 is not true."""
    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() == after.keys() and all(_same(item, after[key]) for key, item in before.items())
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_same, before, after))
    return type(before) is type(after) and bool(before == after)


def _text_difference(before: str | None, after: str | None) -> Iterator[Line]:
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    if old != new:
        yield from _by_line([*map(printable, old)], [*map(printable, new)])
    if before and after and before.endswith("\n") != after.endswith("\n"):
        yield Line("change", f"(the final line break is {'added' if after[-1] == chr(10) else 'removed'})")


def _by_line(old: list[str], new: list[str], context: int = _CONTEXT) -> Iterator[Line]:
    for tag, start, end, new_start, new_end in _edits(old, new):
        if tag != "equal":
            yield from (Line("remove", f"- {line}") for line in old[start:end])
            yield from (Line("add", f"+ {line}") for line in new[new_start:new_end])
            continue
        lead = context if start or new_start else 0
        tail = context if end < len(old) or new_end < len(new) else 0
        same = old[start:end]
        if (hidden := len(same) - lead - tail) > min(context, 1):
            same[lead : len(same) - tail] = [f"... {hidden} unchanged"]
        yield from (Line(None, f"  {line}") for line in same)


def _edits(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int, int, int]]:
    """difflib's opcodes, but for a common start and end it is not asked."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    yield "equal", 0, head, 0, head
    if (old_end - head) * (new_end - head) > _MOST_COMPARED:
        yield "replace", head, old_end, head, new_end
    else:
        matcher = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end])
        for tag, start, end, other_start, other_end in matcher.get_opcodes():
            yield tag, head + start, head + end, head + other_start, head + other_end
    yield "equal", old_end, len(old), new_end, len(new)


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (index for index, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
    return next(differing, min(len(old), len(new)))
