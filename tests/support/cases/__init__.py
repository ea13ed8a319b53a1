"""More cases of `type_cases.Case`. Each file in this folder adds its list `CASES` by being here."""

import pkgutil
from importlib import import_module

from tests.support.type_cases import CASES, Case

BY_FILE: dict[str, list[Case]] = {
    name: import_module(f"{__name__}.{name}").CASES for _, name, _ in pkgutil.iter_modules(__path__)
}
ADDED = [case for cases in BY_FILE.values() for case in cases]
EVERY_CASE = [*CASES, *ADDED]
