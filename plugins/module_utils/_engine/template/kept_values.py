"""The option `keep_parameters`: a new bundle takes over the values that an earlier one was given."""

from __future__ import annotations

import json
from dataclasses import replace

from .bundle import Bundle
from .library import Library

KEPT_DEFAULTS = "(kept parameter_defaults)"
"""The name of the environment that holds those of earlier environments."""


def with_kept_values(bundle: Bundle, earlier: Bundle) -> Bundle:
    """A template's own default was never given, so it is not kept. Applied to its own result, this changes nothing."""
    library, before = Library(bundle), Library(earlier).environment
    named = {*bundle.parameters, *bundle.secret_parameters, *library.environment.parameters}
    left_out = library.top.parameters.keys() - named
    given = {name: each.value for name, each in before.parameters.items()}
    given |= {name: value for name, value in earlier.parameters.items() if value is not None}
    secret = {name: value for name, value in earlier.secret_parameters.items() if value is not None}
    bundle = bundle.with_parameters(
        {name: value for name, value in given.items() if name in left_out and value is not None},
        {name: value for name, value in secret.items() if name in left_out},
    )
    # These reach nested templates too, which the caller's parameters do not.
    defaults = {name: each.value for name, each in before.defaults.items() if name not in library.environment.defaults}
    if not defaults:
        return bundle
    return replace(
        bundle,
        environments=(KEPT_DEFAULTS, *bundle.environments),
        files={**bundle.files, KEPT_DEFAULTS: json.dumps({"parameter_defaults": defaults})},
    )
