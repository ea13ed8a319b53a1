"""The functions that work on lists and maps."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal, has_secret, is_known, reveal
from . import isolation, limits
from .calls import Misuse, expect, follow, is_call, takes_map
from .coercion import type_name
from .limits import TooMuch
from .loader import key_text
from .measure import check_size, contents
from .parameters import parse_json


def _opens_secret(arguments: Any) -> bool:
    """Whether the result would show a secret's keys or length."""
    return isinstance(arguments, Secret) or (
        isinstance(arguments, list) and any(isinstance(each, Secret) for each in arguments)
    )


def map_merge(maps: Any) -> Any:
    if _opens_secret(maps):
        return conceal(map_merge(reveal(maps)))
    # This is what an empty json parameter and a path that leads nowhere give.
    if maps == "":
        return {}
    expect(maps, list, "takes a list of maps")
    for each in maps:
        if each is not None:
            expect(each, dict, "the items to merge must be maps")
    if any(isinstance(each, Unknown) for each in maps):
        return UNKNOWN
    return {key: value for each in maps for key, value in (each or {}).items()}


def map_replace(arguments: Any) -> Any:
    if not isinstance(arguments, list) or len(arguments) != 2:
        raise Misuse("takes a list: [map, {keys: ..., values: ...}]")
    source, changes = (_map_or_null(each) for each in arguments)
    if isinstance(changes, Unknown):
        return UNKNOWN
    if changes.keys() - {"keys", "values"}:
        raise Misuse("the second map may hold only `keys` and `values`")
    keys, values = _map_or_null(changes.get("keys")), _map_or_null(changes.get("values"))
    if isinstance(source, Unknown) or isinstance(values, Unknown) or not is_known(keys):
        return UNKNOWN
    result: dict[str, Any] = {}
    for key, value in source.items():
        new = key if keys.get(key) is None else keys[key]
        expect(new, (str, int, float), "a new key must be a string")
        new = key_text(new)
        if new != key and (new in source or new in result):
            raise Misuse("a new key collides with another", f"'{new}'")
        if isinstance(value, str):
            value = values.get(value, value)
        elif values and isinstance(value, Unknown):
            value = Unknown(may_be_absent=value.may_be_absent)
        result[new] = value
    return result


def _map_or_null(value: Any) -> Any:
    if value is None:
        return {}
    expect(value, dict, "takes maps")
    return value


def list_concat(lists: Any) -> Any:
    if _opens_secret(lists):
        return conceal(list_concat(reveal(lists)))
    expect(lists, list, "takes a list of lists")
    for each in lists:
        if each is not None:
            expect(each, list, "the items to concat must be lists")
    if any(isinstance(each, Unknown) for each in lists):
        return UNKNOWN
    return [item for each in lists for item in each or ()]


def _identity(value: Any) -> Hashable:
    """Equal exactly where the values are, so that a set can stand in for a search of a list."""
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    hashable: Hashable = tuple(map(_identity, value)) if isinstance(value, list) else value
    return hashable


def _comparable(value: Any) -> bool:
    """The id of something that is yet to be made equals itself, and nothing that is known today."""
    if isinstance(value, dict | list):
        return all(map(_comparable, value.values() if isinstance(value, dict) else value))
    return bool(value != UNKNOWN)


def list_concat_unique(lists: Any) -> Any:
    items = list_concat(lists)
    if not _comparable(items):
        return UNKNOWN
    unique: dict[Hashable, Any] = {}
    for item in items:
        unique.setdefault(_identity(item), item)
    return list(unique.values())


def equals(arguments: list[Any]) -> Any:
    left, right = arguments
    if _comparable(arguments):
        return left == right
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return UNKNOWN if type(left) is type(right) and len(left) == len(right) else False


def contains(arguments: list[Any]) -> Any:
    value, sequence = arguments
    expect(sequence, (list, str), "the second argument must be a list")
    if isinstance(sequence, str):
        expect(value, str, "only a string can be looked for in a string")
    if not isinstance(sequence, list):
        return value in sequence if is_known(arguments) else UNKNOWN
    if _comparable(value) and value in sequence:
        return True
    return False if _comparable(arguments) or not sequence else UNKNOWN


def without(arguments: list[Any]) -> Any:
    values, sequence = arguments
    if not sequence:
        return sequence
    expect(sequence, list, "filters only lists")
    if not values:
        return sequence
    expect(values, list, "the values to take out must be a list")
    if isinstance(values, Unknown) or isinstance(sequence, Unknown) or not _comparable(arguments):
        return UNKNOWN
    unwanted = set(map(_identity, values))
    return [item for item in sequence if _identity(item) not in unwanted]


def check_repeat(written: Any, *, zips: bool) -> None:
    takes_map(("for_each", "template"))(written)
    expect(written["for_each"], dict, "for_each must be a map")
    if zips:
        expect(written.get("permutations", True), bool, "permutations must be true or false")


def repeat(arguments: dict[str, Any], *, maps: bool, zips: bool) -> Any:
    loops, template = arguments["for_each"], arguments["template"]
    if has_secret(loops):
        return conceal(repeat({**arguments, "for_each": reveal(loops)}, maps=maps, zips=zips))
    expect(loops, dict, "for_each must be a map")
    if isinstance(loops, Unknown):
        return UNKNOWN
    if not loops:
        raise Misuse("for_each is empty")
    zipped = zips and not arguments.get("permutations", True)
    given = [values for values in loops.values() if values is not None]
    for values in given:
        expect(values, (list, dict) if maps and not zipped else list, "the values of for_each must be lists")
    if any(isinstance(values, Unknown) for values in given):
        return UNKNOWN
    if zipped and len({len(values) for values in given}) > 1:
        raise Misuse("the lists of for_each must be equally long when permutations is false")
    lists = [values or () for values in loops.values()]
    count = min(map(len, lists)) if zipped else math.prod(map(len, lists))
    size = contents(template)
    check_size(count * size.items, count * size.characters)
    if count * (size.items + size.characters // 64) * len(loops) > limits.STACK_ITEMS:
        raise TooMuch("the template and its placeholders together pass the limit on the work of one function")
    filler = _Filler()
    rounds = zip(*lists, strict=False) if zipped else itertools.product(*lists)
    return [filler.fill(template, list(zip(loops, values, strict=True))) for values in rounds]


class _Filler:
    def __init__(self) -> None:
        self.characters = 0

    def fill(self, template: Any, pairs: Sequence[tuple[str, Any]]) -> Any:
        if isinstance(template, str):
            return self._text(template, pairs)
        if isinstance(template, list):
            return [self.fill(item, pairs) for item in template]
        if isinstance(template, dict):
            filled = {self._text(key, pairs): self.fill(item, pairs) for key, item in template.items()}
            return filled if all(isinstance(key, str) for key in filled) else UNKNOWN
        return conceal(self.fill(template.value, pairs)) if isinstance(template, Secret) else template

    def _text(self, text: str, pairs: Sequence[tuple[str, Any]]) -> Any:
        for placeholder, value in pairs:
            if isinstance(value, str):
                check_size(characters=self.characters + len(text) + text.count(placeholder) * len(value))
                text = text.replace(placeholder, value)
            elif not isinstance(value, Unknown):
                raise Misuse(f"the items of for_each must be strings, not {type_name(value)}: quote them")
            elif placeholder in text:
                return value if text == placeholder else UNKNOWN
        self.characters += len(text)
        return text


def select(arguments: list[Any]) -> Any:
    if _opens_secret(arguments):
        return conceal(select(reveal(arguments)))
    index, choices = arguments
    if isinstance(choices, str) and choices:
        try:
            choices = parse_json(choices)
        except ValueError:
            raise Misuse("a string to select from must be valid JSON") from None
    elif choices == "":
        return ""
    if choices is None:
        return ""
    expect(choices, (list, dict), "selects from a list or a map")
    if isinstance(choices, dict):
        expect(index, str, "the index into a map must be a string")
    elif isinstance(choices, list) and not isinstance(index, Unknown):
        try:
            index = int(index)
        except (TypeError, ValueError):
            raise Misuse("the index into a list must be an integer") from None
    return follow(choices, [index], "")


def member_list_to_map(arguments: list[Any]) -> Any:
    key_name, value_name, items = arguments
    for name in (key_name, value_name):
        expect(name, str, "the names of key and value must be strings")
    expect(items, list, "the members must be a list")
    if not is_known(arguments):
        return UNKNOWN
    members: dict[int, dict[str, str]] = {}
    for item in items:
        if not isinstance(item, str) or "=" not in item:
            raise Misuse("each member must be a string such as .member.0.Name=key")
        if found := re.fullmatch(r"\.member\.([0-9]{1,9})\.([^=]*)=(.*)", item, re.DOTALL):
            members.setdefault(int(found[1]), {})[found[2]] = found[3]
    ordered = (members[number] for number in sorted(members))
    return {each[key_name]: each[value_name] for each in ordered if key_name in each and value_name in each}


def check_yaql(written: Any) -> None:
    takes_map(("expression",), ("data",))(written)
    if not is_call(written["expression"]):
        _ask_yaql(isolation.parse_yaql, written["expression"])


def yaql(arguments: dict[str, Any]) -> Any:
    return _ask_yaql(partial(isolation.yaql, data=arguments.get("data", {})), arguments["expression"])


def _ask_yaql(ask: Callable[[str], Any], expression: Any) -> Any:
    expect(expression, str, "the expression must be a string")
    try:
        return UNKNOWN if isinstance(expression, Unknown) else ask(expression)
    except isolation.Failed as failure:
        raise Misuse("the expression is not valid or fails", str(failure)) from None
