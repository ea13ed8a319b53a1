"""Follows a template's and its environments' references, and puts all their files in a bundle."""

from __future__ import annotations

import os
import posixpath
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote, urljoin

from . import limits
from .bundle import Bundle
from .fetch import Absent, TooSlow, Unreadable, is_url, public_form, read_file, read_url
from .loader import is_template, load, place_in, template_in
from .problems import LimitError, Place, Problem, TemplateError, collecting
from .resource_registry import TEMPLATE_SUFFIXES, registered_files

Role = Literal["template", "nested", "environment", "file"]


def gather(
    template: str,
    environments: Sequence[str] = (),
    *,
    parameters: Mapping[str, Any] | None = None,
    secret_parameters: Mapping[str, Any] | None = None,
    search_path: Sequence[str] = (),
    read: Callable[[str], bytes] | None = None,
) -> Bundle:
    """Each path is absolute or an http(s) URL. `read` reads a local file, and may decrypt it."""
    first, *others = (path if is_url(path) else os.path.abspath(path) for path in map(str, (template, *environments)))
    source = _Disk(first, [os.path.abspath(folder) for folder in search_path], read)
    return _Gathering(source, parameters, secret_parameters).bundle(first, others)


def bundle_of(
    template_text: str | bytes,
    environment_texts: Sequence[str | bytes] = (),
    files: Mapping[str, str | bytes] | None = None,
    parameters: Mapping[str, Any] | None = None,
    secret_parameters: Mapping[str, Any] | None = None,
) -> Bundle:
    """From files in memory, keyed by the URLs that the texts refer to, or by relative paths. Reads nothing."""
    held = dict(files or {})
    locations = []
    for name, text in (("template.yaml", template_text), *(("environment.yaml", text) for text in environment_texts)):
        locations.append(_unused(name, held))
        held[locations[-1]] = text
    return _Gathering(_Memory(held), parameters, secret_parameters).bundle(locations[0], locations[1:])


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    stem, suffix = posixpath.splitext(name)
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}{suffix}"
    return name


class _Disk:
    def __init__(self, template: str, search_path: Sequence[str], read: Callable[[str], bytes] | None) -> None:
        self.root = None if is_url(template) else os.path.join(os.path.dirname(template), "")
        self.search_path = search_path
        self.reader = read

    def locate(self, reference: str, referrer: str) -> str:
        if is_url(reference):
            return reference
        if is_url(referrer):
            url = urljoin(referrer, reference)
            if not is_url(url):
                raise Unreadable("a file that comes from a URL may refer only to http and https URLs")
            return url
        path = reference.removeprefix("file://")
        folder = os.path.dirname(referrer)
        folders = (folder, *self.search_path)
        paths = [os.path.normpath(os.path.join(each, form)) for each in folders for form in (path, unquote(path))]
        return next((each for each in paths if os.path.exists(each)), paths[0])

    def read(self, location: str) -> str | bytes:
        return read_url(location) if is_url(location) else read_file(location, self.reader)

    def name(self, location: str, otherwise: str) -> str:
        if is_url(location):
            return public_form(location)
        return location.removeprefix(self.root) if self.root and location.startswith(self.root) else otherwise


class _Memory:
    def __init__(self, files: Mapping[str, str | bytes]) -> None:
        self.files = files
        folders = [posixpath.dirname(key.removeprefix("file://")) for key in files if key.startswith("file:///")]
        self.root = "file://" + posixpath.join(posixpath.commonpath(folders), "") if folders else ""

    def locate(self, reference: str, referrer: str) -> str:
        if "://" in referrer:
            beside = urljoin(referrer, reference)
        else:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(referrer), reference))
        return beside if beside in self.files else reference

    def read(self, location: str) -> str | bytes:
        if location not in self.files:
            raise Unreadable("it is not among the stack's files")
        return self.files[location]

    def name(self, location: str, otherwise: str) -> str:
        return public_form(location) if is_url(location) else unquote(location.removeprefix(self.root))


@dataclass(frozen=True)
class _Reference:
    text: str
    role: Role
    place: Place
    optional: bool = False


class _Gathering:
    def __init__(self, source: _Disk | _Memory, *parameters: Mapping[str, Any] | None) -> None:
        self.source = source
        self.parameters = parameters
        self.computes_references = False
        self.files: dict[str, str | bytes] = {}
        self.links: dict[str, dict[str, str]] = {}
        self.names: dict[str, str] = {}
        self.unreadable: dict[str, Unreadable] = {}
        self.seen: set[tuple[str, Role]] = set()
        self.pending: deque[tuple[str, Role]] = deque()
        self.problems: list[Problem] = []
        self.size = self.items = 0

    def bundle(self, template: str, environments: Sequence[str]) -> Bundle:
        for position, location in enumerate((template, *environments)):
            role: Role = "environment" if position else "template"
            try:
                self._take(location, os.path.basename(location), role)
            except Unreadable as reason:
                self.problems.append(Problem(f"Cannot read the {role} {_shown(location)}: {reason}"))
        for _ in range(limits.NESTING_DEPTH + 1):
            while self.pending:
                with collecting(self.problems):
                    self._follow(*self.pending.popleft())
            if self.problems:
                raise TemplateError(self.problems)
            names = [self.names[each] for each in (template, *environments)]
            files, links = dict(self.files), {name: dict(each) for name, each in self.links.items()}
            bundle = Bundle(names[0], tuple(names[1:]), files, links).with_parameters(*self.parameters)
            if not self.computes_references or not self._follow_computed(bundle):
                break
        return bundle

    def _follow_computed(self, bundle: Bundle) -> bool:
        """Heat fetches a template whose URL comes from parameters when it meets it; a bundle needs it beforehand."""
        from .expansion import missing_templates

        locations = {name: location for location, name in self.names.items()}
        missing = [each for each in missing_templates(bundle) if each[0] in locations]
        for file, text, place in missing:
            self._link(locations[file], _Reference(text, "nested", place))
        return bool(missing)

    def _take(self, location: str, name: str, role: Role) -> str:
        if location in self.unreadable:
            raise self.unreadable[location]
        if location not in self.names:
            try:
                content = self.source.read(location)
            except Unreadable as reason:
                self.unreadable[location] = reason
                raise
            self.names[location] = name = _unused(self.source.name(location, name), self.files)
            self.files[name] = _text_if_possible(content)
            self.size += len(content)
            self._check_size(name)
        if (location, role) not in self.seen:
            self.seen.add((location, role))
            self.pending.append((location, role))
        return self.names[location]

    def _check_size(self, name: str) -> None:
        if self.size > limits.BUNDLE_BYTES or len(self.files) > limits.BUNDLE_FILES or self.items > limits.BUNDLE_ITEMS:
            limit = f"{limits.BUNDLE_FILES} files, {limits.BUNDLE_BYTES // limits.MIB} MiB, {limits.BUNDLE_ITEMS} items"
            raise LimitError([Problem(f"with this file the stack's files pass their limit ({limit})", Place(name))])

    def _follow(self, location: str, role: Role) -> None:
        name = self.names[location]
        if role == "file" and not template_in(self.files[name], name):
            return
        try:
            loaded = load(self.files[name], name, strip=role != "environment")
        except TemplateError as error:
            # As in Heat, a broken template does no harm until a resource uses it. The expansion then reports it.
            if role != "nested" or isinstance(error, LimitError):
                raise
            return
        self.items += loaded.items
        self._check_size(name)
        if role == "nested" and not is_template(loaded.data):
            return
        find = _in_environment if role == "environment" else _in_template
        for reference in find(loaded.data, name):
            if reference:
                self._link(location, reference)
            else:
                self.computes_references = True

    def _link(self, location: str, reference: _Reference) -> None:
        name = self.names[location]
        try:
            target = self.source.locate(reference.text, location)
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), reference.text))
            taken = self._take(target, beside, reference.role)
            self.links.setdefault(name, {})[reference.text] = taken
        except (Unreadable, ValueError) as error:
            reason = error if isinstance(error, Unreadable) else "that is not a valid URL"
            hint = " (search_path names further folders to look in)" if isinstance(error, Absent) else ""
            problem = Problem(f"cannot read '{_shown(reference.text)}': {reason}{hint}", reference.place)
            if isinstance(error, TooSlow):
                raise LimitError([*self.problems, problem]) from None
            if not reference.optional:
                self.problems.append(problem)


def _shown(location: str) -> str:
    return public_form(location) if is_url(location) else location


def _text_if_possible(content: str | bytes) -> str | bytes:
    """Text with a NUL is kept as bytes: it is UTF-16 or binary, and PostgreSQL would not store it."""
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    try:
        return raw if b"\0" in raw else raw.decode()
    except UnicodeDecodeError:
        return raw


def _in_environment(data: Any, file: str) -> Iterator[_Reference]:
    registry = data.get("resource_registry") if isinstance(data, dict) else None
    for text, place in registered_files(registry, file):
        yield _Reference(text, "nested", place)


def _in_template(data: Any, file: str) -> Iterator[_Reference | None]:
    """Like Heat's client, this looks at every map, whatever its section or condition. None: one may be computed."""
    if isinstance(data, list):
        for item in data:
            yield from _in_template(item, file)
    if not isinstance(data, dict):
        return
    for key, value in data.items():
        if isinstance(value, str):
            if key == "get_file":
                yield _Reference(value, "file", place_in(file, data, key))
            elif key == "TemplateURL" or (key in ("type", "Type") and value.endswith(TEMPLATE_SUFFIXES)):
                yield _Reference(value, "nested", place_in(file, data, key), optional=key == "Type")
            continue
        if _may_compute_a_type(key, value):
            yield None
        if key == "resources" and isinstance(value, list):
            for step in value:
                if isinstance(step, str) and step.endswith(TEMPLATE_SUFFIXES):
                    yield _Reference(step, "nested", place_in(file, data, key), optional=True)
        yield from _in_template(value, file)


def _may_compute_a_type(key: str, value: Any) -> bool:
    if key in ("resource_def", "resource"):
        return isinstance(value, dict) and not isinstance(value.get("type"), str)
    if key == "properties" and isinstance(value, dict) and "resources" in value:
        return not isinstance(value["resources"], list) or not all(isinstance(each, str) for each in value["resources"])
    return key == "TemplateURL"
