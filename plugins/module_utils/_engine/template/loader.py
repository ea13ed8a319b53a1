"""Text to JSON data that remembers its lines, read as Heat's client reads it.

The client sends a template as JSON, so every key is text and a date stays as it was written. YAML is built from the
parser's events: that way no tag makes an object, and depth and aliases are counted before they cost anything.
"""

from __future__ import annotations

import bisect
import codecs
import functools
import json
import json.decoder
import json.scanner
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import limits
from .problems import LimitError, Place, Problem, TemplateError

VERSION_KEYS = ("heat_template_version", "AWSTemplateFormatVersion", "HeatTemplateFormatVersion")

_TAG = "tag:yaml.org,2002:"
_MERGE, _NO_KEY = object(), object()
_LONGEST_NUMBER = 1000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Marked(dict[str, Any]):
    """A map that knows on which line it starts, and each of its keys stands."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


def place_in(file: str, data: Any, key: str | None = None) -> Place:
    """Where that key of a map stands, else the map."""
    return Place(file, data.lines.get(key or "", data.line) if isinstance(data, Marked) else None)


@dataclass
class Loaded:
    data: Any = None
    warnings: list[str] = field(default_factory=list)
    items: int = 0
    aliased: list[Any] = field(default_factory=list)
    """What the aliases stand for: the same objects as in `data`."""


def load(content: str | bytes, file: str, *, strip: bool = False) -> Loaded:
    """`strip` is for templates: Heat's client drops their last newline, even that of a block of text."""
    text = _decode(content, file)
    if text.startswith("$ANSIBLE_VAULT;"):
        raise _error("is encrypted with Ansible Vault, and was not decrypted", file)
    if not re.match(r"\s*\{", text):
        return _Yaml(file).read(text.rstrip() if strip else text)
    try:
        return _read_json(text, file)
    except json.JSONDecodeError as error:
        try:
            return _Yaml(file).read(text)
        except LimitError:
            raise
        except TemplateError:
            raise _error(f"is not valid JSON: {error.msg} (column {error.colno})", file, error.lineno) from None


def template_in(content: str | bytes, file: str) -> Marked | None:
    """The template that a file holds, if it is one."""
    try:
        text = _decode(content, file)
        data = load(text, file, strip=True).data if any(key in text for key in VERSION_KEYS) else None
    except TemplateError:
        return None
    return data if is_template(data) else None


def is_template(data: Any) -> bool:
    return isinstance(data, Marked) and any(key in data for key in VERSION_KEYS)


def dump_yaml(data: Any, *, sort_keys: bool = True) -> str:
    import yaml

    return str(yaml.dump(plain(data), Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=sort_keys))


def plain(data: Any) -> Any:
    """A copy that has no marks and shares no part."""
    if isinstance(data, dict):
        return {key: plain(item) for key, item in data.items()}
    return [plain(item) for item in data] if isinstance(data, list) else data


def key_text(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def _error(message: str, file: str, line: int | None = None, cls: type[TemplateError] = TemplateError) -> Exception:
    return cls([Problem(message, Place(file, line))])


def _decode(content: str | bytes, file: str) -> str:
    if len(content) > limits.FILE_BYTES:
        raise _error(f"is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB", file, cls=LimitError)
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in raw[:2]:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    try:
        return raw.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise _error(f"is not valid {encoding.upper()} text: save the file as UTF-8", file, line) from None


def _put(target: Marked, key: str, value: Any, line: int, file: str, warnings: list[str]) -> None:
    if key in target:
        warnings.append(f"{Place(file, line)}: '{key}' also stands on line {target.lines[key]}; the last one counts")
    target[key] = value
    target.lines[key] = line


def _check_size(items: int, depth: int, file: str, line: int, characters: int = 0) -> None:
    if depth > limits.DATA_DEPTH:
        raise _error(f"is nested deeper than the limit of {limits.DATA_DEPTH} levels", file, line, LimitError)
    if items > limits.FILE_ITEMS or characters > limits.VALUE_CHARACTERS:
        limit = f"{limits.FILE_ITEMS} items or {limits.VALUE_CHARACTERS // limits.MIB} MiB"
        raise _error(f"is too large: with its aliases expanded, it passes the limit of {limit}", file, line, LimitError)


def _read_json(text: str, file: str) -> Loaded:
    """The standard library's own scanner, with a tap that notes where each value starts."""
    loaded, depth = Loaded(), 0
    line_of = functools.partial(bisect.bisect_left, [-1, *(found.start() for found in re.finditer("\n", text))])
    steps: Any = json.decoder

    def checked(scan: Any, starts: list[int], source: str, start: int) -> tuple[Any, int]:
        nonlocal depth
        starts.append(start)
        loaded.items += 1
        depth += 1
        _check_size(loaded.items, depth, file, line_of(start))
        value, end = scan(source, start)
        depth -= 1
        if isinstance(value, float) and not math.isfinite(value):
            raise _error("holds a number that is not finite", file, line_of(start))
        if isinstance(value, str):
            value.encode()
        return value, end

    def read_map(state: tuple[str, int], strict: bool, scan: Any, *_: Any) -> tuple[Marked, int]:
        starts: list[int] = []
        pairs, end = steps.JSONObject(state, strict, functools.partial(checked, scan, starts), None, list)
        result = Marked(line_of(state[1] - 1))
        for (key, value), start in zip(pairs, starts, strict=True):
            key.encode()
            _put(result, key, value, line_of(start), file, loaded.warnings)
        return result, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = read_map
    decoder.parse_array = lambda state, scan: steps.JSONArray(state, functools.partial(checked, scan, []))
    decoder.scan_once = vars(json.scanner)["py_make_scanner"](decoder)
    try:
        loaded.data = decoder.decode(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise _error("holds a number that is too long, or half of a surrogate pair", file) from None
    return loaded


@dataclass
class _Node:
    """A value, and what it would weigh with its aliases expanded."""

    value: Any
    line: int
    anchor: str | None = None
    items: int = 1
    characters: int = 0
    depth: int = 0
    key: Any = _NO_KEY
    key_line: int = 0
    merged: list[Marked] = field(default_factory=list)


class _Yaml:
    def __init__(self, file: str) -> None:
        import yaml

        self.file = file
        self.yaml: Any = yaml
        self.resolver = self.yaml.resolver.Resolver()
        self.constructor = self.yaml.constructor.SafeConstructor()
        self.loaded = Loaded()
        self.characters = 0

    def read(self, text: str) -> Loaded:
        yaml = self.yaml
        try:
            self._build(yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            line = text.encode()[: error.position].count(b"\n") + 1
            raise _error("holds a control character, which YAML does not allow", self.file, line) from None
        return self.loaded

    def _syntax_error(self, error: Any, text: str) -> Exception:
        """The parser's own text would quote the line, which may hold a password."""
        line = error.problem_mark.line + 1
        message = f"is not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" {error.context} that starts on line {error.context_mark.line + 1}"
        source = "".join(text.split("\n")[line - 1 : line])
        if re.match(r" *\t", source):
            message += ". Indent with spaces, not tabs"
        elif source.startswith("```"):
            message += ". Remove the Markdown fence"
        elif (position := text.find("\xa0")) >= 0:
            spaced = text.count("\n", 0, position) + 1
            message += f". Line {spaced} holds a no-break space, which YAML does not take for a space"
        return _error(message, self.file, line)

    def _build(self, events: Iterator[Any]) -> None:
        anchors: dict[str, _Node] = {}
        root = _Node([], 0)
        open_nodes = [root]
        for event in events:
            what, line = type(event).__name__, event.start_mark.line + 1
            if what in ("MappingStartEvent", "SequenceStartEvent"):
                if event.tag not in (None, "!", _TAG + "map", _TAG + "seq"):
                    raise self._bad_tag(event.tag, line)
                open_nodes.append(_Node(Marked(line) if what == "MappingStartEvent" else [], line, event.anchor))
                self._count(1, 0, len(open_nodes) - 1, line)
                continue
            if what == "ScalarEvent":
                is_key = isinstance(open_nodes[-1].value, Marked) and open_nodes[-1].key is _NO_KEY
                node = _Node(self._scalar(event, line, is_key), line, event.anchor, characters=len(event.value))
                self._count(1, node.characters, 0, line)
            elif what == "AliasEvent":
                if event.anchor not in anchors:
                    raise _error("has an alias (*) whose anchor is not complete before it", self.file, line)
                node = anchors[event.anchor]
                self.loaded.aliased.append(node.value)
                self._count(node.items, node.characters, node.depth + len(open_nodes) - 1, line)
            elif what in ("MappingEndEvent", "SequenceEndEvent"):
                node = self._close(open_nodes.pop())
            else:
                continue
            if node.anchor and what != "AliasEvent":
                anchors[node.anchor] = node
            self._add(open_nodes[-1], node, line if what == "AliasEvent" else node.line)
            if len(root.value) > 1 and root.value.pop() is not None:
                raise _error("holds more than one YAML document", self.file, node.line)
        self.loaded.data = root.value[0] if root.value else None

    def _count(self, items: int, characters: int, depth: int, line: int) -> None:
        self.loaded.items += items
        self.characters += characters
        _check_size(self.loaded.items, depth, self.file, line, self.characters)

    def _bad_tag(self, tag: str, line: int) -> Exception:
        name = tag.replace(_TAG, "!!")
        # A password that starts with `!` reads as a tag: only familiar tags are quoted.
        familiar = re.fullmatch(r"!![a-z]+(/.*)?|!(Ref|GetAtt|Sub|Join|If|Select|FindInMap|vault|include)", name)
        named = f"the YAML tag {name}" if familiar else "a YAML tag"
        return _error(f"has {named}, which templates cannot use. Quote text that starts with '!'", self.file, line)

    def _scalar(self, event: Any, line: int, is_key: bool) -> Any:
        tag = event.tag
        if tag in (None, "!"):
            tag = self.resolver.resolve(self.yaml.ScalarNode, event.value, event.implicit)
        type = tag.removeprefix(_TAG)
        if type in ("str", "timestamp", "value", "merge"):
            return _MERGE if type == "merge" and is_key else event.value
        if type not in ("null", "bool", "int", "float"):
            raise self._bad_tag(tag, line)
        try:
            if len(event.value) <= _LONGEST_NUMBER:
                value = getattr(self.constructor, f"construct_yaml_{type}")(self.yaml.ScalarNode(tag, event.value))
                if type != "float" or math.isfinite(value):
                    return value
        except (ValueError, LookupError, OverflowError):
            pass
        raise _error(f"has a value that YAML reads as {type}, but that is no usable one: quote it", self.file, line)

    def _add(self, parent: _Node, node: _Node, line: int) -> None:
        parent.items += node.items
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        value = "<<" if node.value is _MERGE else node.value
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is _NO_KEY:
            if isinstance(value, list | dict):
                raise _error("has a list or a map as a key. Quote text that starts with '{{'", self.file, line)
            parent.key, parent.key_line = node.value, line
        elif parent.key is _MERGE:
            maps: list[Any] = value if isinstance(value, list) else [value]
            if not all(isinstance(each, Marked) for each in maps):
                raise _error("has a merge key (<<) whose value is not a map or a list of maps", self.file, line)
            parent.merged += reversed(maps)
            parent.key = _NO_KEY
        else:
            _put(parent.value, key_text(parent.key), value, parent.key_line, self.file, self.loaded.warnings)
            parent.key = _NO_KEY

    @staticmethod
    def _close(node: _Node) -> _Node:
        if node.merged:
            whole = Marked(node.line)
            for part in (*node.merged, node.value):
                whole.update(part)
                whole.lines.update(part.lines)
            node.value = whole
        return node
