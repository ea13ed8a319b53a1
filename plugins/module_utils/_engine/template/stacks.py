"""Finds the template of an OS::Heat::Stack or an AWS::CloudFormation::Stack."""

from __future__ import annotations

from .coercion import to_boolean, to_string
from .containers import CONTAINER_TYPES, STACK
from .declaration import Declaration, Fields
from .document import Document
from .groups import properties_of
from .problems import Problem
from .scope import Reading


def document_of_stack(resource: Declaration, kind: str, now: Reading, region: str) -> Document:
    scope = resource.written.scope
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[kind][0])
    for key in ("timeout", "TimeoutInMinutes"):
        if fields.data.get(key):
            scope.library.warn(str(Problem(f"{key} has no effect: the run's own timeout applies", fields.place(key))))
    if kind == STACK:
        _check_context(fields.map("context", ("region_name", "credential_secret_id", "ca_cert", "insecure")), region)
        return scope.library.inline_document(fields.text("template"), scope.document)
    url = fields.text("TemplateURL")
    if url not in scope.document.links:
        raise fields.error(
            "TemplateURL", "is wrong: " + scope.library.lacks(scope.document, url, fields.place("TemplateURL"))
        )
    return scope.library.document(scope.document.links[url])


def _check_context(context: Fields, region: str) -> None:
    if region and context.get("region_name", to_string, "") not in ("", region):
        raise context.error("region_name", f"must be this run's region, {region}: deploy a stack of its own there")
    for key, conversion in (("credential_secret_id", to_string), ("ca_cert", to_string), ("insecure", to_boolean)):
        if context.get(key, conversion, None):
            raise context.error(key, "is not supported: a nested stack uses the run's own connection")
