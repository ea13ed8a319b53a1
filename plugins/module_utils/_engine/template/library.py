"""A bundle's files, each parsed once."""

from __future__ import annotations

import base64
import json
from typing import Any

from .bundle import Bundle
from .document import Document, read_document
from .environment import read_environment
from .fetch import is_url, public_form
from .loader import template_in
from .placeholders import open_paths
from .problems import Place, TemplateError


class Library:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.warnings: list[str] = []
        self.documents: dict[tuple[str, str | None], Document] = {}
        self.fallbacks: dict[tuple[Document, str], tuple[Any, list[str]]] = {}
        """Checked defaults, which all members of a group share."""
        self.missing: dict[tuple[str, str], Place] = {}
        """Templates whose names were computed: by the file that wants one, and its reference."""
        self.is_open = bool(open_paths(bundle.parameters, bundle.secret_parameters))
        """A parameter holds the placeholder of another stack's output."""
        self._warned: set[str] = set()
        self._texts: dict[str, str] = {}
        self.top = self.document(bundle.template)
        self.environment = read_environment(bundle, self._type_of)
        self.warn(*self.environment.warnings)

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.warnings.append(warning)

    def document(self, file: str) -> Document:
        if (file, None) not in self.documents:
            links = self.bundle.links.get(file, {})
            self.documents[file, None] = read_document(self.bundle.files[file], file, links)
        return self.documents[file, None]

    def lacks(self, document: Document, reference: str, place: Place) -> str:
        self.missing.setdefault((document.file, reference), place)
        shown = public_form(reference) if is_url(reference) else reference
        return (
            f"the template '{shown}' is not among the stack's files: take its name from parameters, and give `template`"
        )

    def inline_document(self, text: str, host: Document) -> Document:
        """A template that is a property's value. What it refers to is found from the file that it came from."""
        if (host.file, text) not in self.documents:
            files = dict.fromkeys(host.links.values())
            if origin := next((file for file in files if self._texts.get(file) == text), None):
                document = self.document(origin)
            else:
                links = {text: name for file in files for text, name in self.bundle.links.get(file, {}).items()}
                document = read_document(text, f"{host.file} (inline template)", {**links, **host.links})
            self.documents[host.file, text] = document
        return self.documents[host.file, text]

    def text(self, file: str) -> str:
        """What `get_file` gives. Heat's client sends a template as JSON, and what is not UTF-8 as base64."""
        if file not in self._texts:
            content = self.bundle.files[file]
            try:
                if template := template_in(content, file):
                    content = json.dumps(template)
                self._texts[file] = content if isinstance(content, str) else content.decode()
            except UnicodeDecodeError as error:
                self.warn(f"{file}: it is not UTF-8 text, so get_file gives it in base64, as Heat does")
                self._texts[file] = base64.encodebytes(error.object).decode()
        return self._texts[file]

    def _type_of(self, parameter: str) -> str | None:
        for file in (self.bundle.template, *self.bundle.files):
            try:
                schema = self.document(file).parameters.get(parameter)
            except TemplateError:
                continue
            if schema:
                return schema.type
        return None
