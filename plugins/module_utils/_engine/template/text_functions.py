"""The functions that make text, or take it apart."""

from __future__ import annotations

import hashlib
import json
from typing import Any
from urllib.parse import quote, urlencode

from ..values import UNKNOWN, Unknown, is_known
from . import limits
from .calls import Misuse, expect, is_call, takes_list, takes_map
from .coercion import type_name
from .limits import TooMuch
from .measure import check_size

_URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")
_SCHEMES_WITH_HOST = frozenset(("http", "https", "ftp", "sftp", "file", "git", "ws", "wss", "nfs", "rsync", "svn"))


def join(arguments: list[Any], *, structures: bool) -> Any:
    delimiter, *lists = arguments
    expect(delimiter, str, "the delimiter must be a string")
    items: list[Any] = []
    for each in lists:
        if each or (each is not None and not structures):
            expect(each, list, "must be given lists to join")
            items += each if isinstance(each, list) else [UNKNOWN]
    for item in items:
        if item is not None:
            expect(item, (str, list, dict) if structures else str, "the items to join must be strings")
    if len(items) == 1 and isinstance(items[0], Unknown):
        return items[0]
    if not is_known([delimiter, items]):
        return UNKNOWN
    check_size(characters=len(delimiter) * len(items))
    return delimiter.join(map(_as_text, items))


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, sort_keys=True)
    return "" if value is None else str(value)


def check_replace(written: Any) -> None:
    takes_map(("template", "params"))(written)
    expect(written["params"], dict, "params must be a map")


def replace(arguments: dict[str, Any], *, structures: bool, strict: bool = False, filled: bool = False) -> Any:
    """Longer placeholders go first, and what was put in is not searched again."""
    template, params = arguments["template"], arguments["params"]
    expect(template, str, "template must be a string")
    expect(params, dict, "params must be a map")
    if isinstance(params, Unknown):
        return UNKNOWN
    for key, value in params.items():
        if not key:
            raise Misuse("params has an empty placeholder")
        if not structures and isinstance(value, list | dict):
            raise Misuse(f"params must be strings or numbers before 2015-10-15, not {type_name(value)}", f"'{key}'")
        if filled and value in (None, "", [], {}):
            raise Misuse("params has an empty value", f"'{key}'")
    if isinstance(template, Unknown):
        return UNKNOWN
    pieces = _pieces(template, sorted(sorted(params), key=len, reverse=True))
    used = set(pieces[1::2])
    if strict and (unused := [key for key in params if key not in used]):
        raise Misuse("some params are not in the template", ", ".join(unused))
    if not all(is_known(params[key]) for key in used):
        return params[template] if isinstance(params.get(template), Unknown) else UNKNOWN
    texts = {key: _as_text(params[key]) for key in used}
    pieces[1::2] = [texts[key] for key in pieces[1::2]]
    check_size(characters=sum(map(len, pieces)))
    return "".join(pieces)


def _pieces(template: str, placeholders: list[str]) -> list[str]:
    """Plain text and placeholders by turns."""
    pieces, work = [template], 0
    for placeholder in placeholders:
        found = template.count(placeholder)
        work += len(template) // 64 + (len(pieces) + found if found else 0)
        if work > limits.STACK_ITEMS:
            raise TooMuch("the template and its placeholders together pass the limit on the work of one function")
        if not found:
            continue
        check_size(found)
        finer = []
        for position, piece in enumerate(pieces):
            if position % 2 or placeholder not in piece:
                finer.append(piece)
                continue
            for part in piece.split(placeholder):
                finer += (part, placeholder)
            finer.pop()
        pieces = finer
    return pieces


def check_cfn_replace(written: Any) -> None:
    takes_list("[map, string]", 2, 2)(written)
    expect(written[0], dict, "the placeholders must be a map")


def cfn_replace(arguments: list[Any]) -> Any:
    return replace({"params": arguments[0], "template": arguments[1]}, structures=False)


def check_split(written: Any) -> None:
    if not is_call(written) and not (isinstance(written, list) and len(written) > 1):
        raise Misuse("takes a list: [delimiter, string] or [delimiter, string, index]")


def split(arguments: Any) -> Any:
    if not isinstance(arguments, list) or len(arguments) < 2:
        raise Misuse("takes a list: [delimiter, string] or [delimiter, string, index]")
    delimiter, text, *index = arguments
    if text is None:
        return None
    expect(text, str, "must be given a string to split")
    if delimiter is not None:
        expect(delimiter, str, "the delimiter must be a string")
    if delimiter == "":
        raise Misuse("the delimiter is empty")
    if not is_known(arguments):
        return UNKNOWN
    parts = text.split(delimiter, limits.VALUE_ITEMS)
    check_size(len(parts))
    try:
        return parts[int(index[0])] if index else parts
    except (TypeError, ValueError):
        raise Misuse("the index must be an integer") from None
    except IndexError:
        raise Misuse("the index is past the end", f"the last one is {len(parts) - 1}") from None


def cfn_split(arguments: list[Any]) -> Any:
    for argument in arguments:
        expect(argument, str, "takes two strings")
    return split(arguments)


def base64(text: Any) -> Any:
    """Heat leaves the encoding to whatever sends the text."""
    expect(text, str, "takes a string")
    return text


def digest(arguments: Any) -> Any:
    if not isinstance(arguments, list) or len(arguments) != 2:
        raise Misuse("takes a list: [algorithm, string]")
    algorithm, text = arguments
    for argument in arguments:
        expect(argument, str, "takes two strings")
    if isinstance(algorithm, Unknown):
        return UNKNOWN
    try:
        hashed = hashlib.new(algorithm.lower(), usedforsecurity=False)
        hashed.hexdigest()
    except (TypeError, ValueError):
        raise Misuse("the algorithm must be one such as md5, sha1, sha256 or sha512", f"not '{algorithm}'") from None
    if isinstance(text, Unknown):
        return UNKNOWN
    try:
        hashed.update(text.encode("latin-1"))
    except UnicodeEncodeError:
        raise Misuse("takes Latin-1 text only, as in Heat") from None
    return hashed.hexdigest()


def check_url(written: Any) -> None:
    takes_map((), _URL_PARTS)(written)
    _check_url_parts({key: value for key, value in written.items() if not is_call(value)})


def _check_url_parts(parts: dict[str, Any]) -> None:
    for key, value in parts.items():
        if key == "query":
            expect(value, dict, "query must be a map")
        elif key != "port":
            expect(value, str, f"{key} must be a string")
        elif not isinstance(value, Unknown):
            try:
                valid = 0 < int(value) <= 65535
            except (TypeError, ValueError):
                valid = False
            if not valid:
                raise Misuse("port must be a number from 1 to 65535")


def make_url(parts: dict[str, Any]) -> Any:
    """Put together by hand: what `urlunsplit` does without a host depends on the version of Python."""
    _check_url_parts(parts)
    if not is_known(parts):
        return UNKNOWN
    scheme, path = parts.get("scheme", ""), quote(parts.get("path", ""))
    if ":" in scheme:
        raise Misuse("scheme must not hold ':'")
    user, password = (quote(parts.get(key, ""), safe="") for key in ("username", "password"))
    host = parts.get("host", "")
    host = quote(host[1:-1] if host.startswith("[") and host.endswith("]") else host, safe=":")
    authority = (
        (f"{user}:{password}@" if password else f"{user}@" if user else "")
        + (f"[{host}]" if ":" in host else host)
        + (f":{parts['port']}" if "port" in parts else "")
    )
    if authority or (scheme in _SCHEMES_WITH_HOST and not path.startswith("//")):
        path = f"//{authority}{'/' if path and not path.startswith('/') else ''}{path}"
    query = urlencode(parts.get("query", {})).replace("%2F", "/")
    fragment = quote(parts.get("fragment", ""))
    return (scheme and f"{scheme}:") + path + (query and f"?{query}") + (fragment and f"#{fragment}")
