"""What each version of the template language has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from . import data_functions as data
from . import text_functions as text
from .calls import Function, takes_list


class Special(Enum):
    """The functions that need the stack."""

    PARAMETER = auto()
    RESOURCE = auto()
    REF = auto()
    ATTRIBUTE = auto()
    FILE = auto()
    FACADE = auto()
    MAPPING = auto()
    ZONES = auto()
    IF = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    REMOVED = auto()
    NOT_IN_CONDITIONS = auto()


Functions = Mapping[str, Function | Special]


@dataclass(frozen=True, eq=False)
class Dialect:
    version: str
    hot: bool
    functions: Functions
    condition_functions: Functions
    """Empty in a version that has no conditions."""

    def since(self, date: str) -> bool:
        return self.hot and self.version >= date

    def word(self, hot: str) -> str:
        """`depends_on` is `DependsOn` in CloudFormation."""
        return hot if self.hot else hot.title().replace("_", "")

    @property
    def sections(self) -> list[str]:
        shared = ["description", "parameters", "resources", "outputs", "parameter_groups" if self.hot else "mappings"]
        return self._words(shared, "conditions")

    @property
    def resource_keys(self) -> list[str]:
        keys = ["type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy", "description"]
        return self._words([*keys, "external_id"] if self.since("2016-10-14") else keys, "condition")

    @property
    def output_keys(self) -> list[str]:
        return self._words(["description", "value"], "condition")

    def _words(self, words: list[str], with_conditions: str) -> list[str]:
        return [self.word(each) for each in ([*words, with_conditions] if self.condition_functions else words)]


def _replace(*, structures: bool, strict: bool = False, filled: bool = False) -> Function:
    apply = partial(text.replace, structures=structures, strict=strict, filled=filled)
    return Function(apply, text.check_replace)


def _repeat(*, maps: bool, zips: bool) -> Function:
    return Function(partial(data.repeat, maps=maps, zips=zips), partial(data.check_repeat, zips=zips), carries=True)


_JOIN = Function(partial(text.join, structures=False), takes_list("[delimiter, list]", 2, 2))
_EQUALS = Function(data.equals, takes_list("[value, value]", 2, 2))
_CONTAINS = Function(data.contains, takes_list("[value, list]", 2, 2))
_YAQL = Function(data.yaql, data.check_yaql)
_SELECT: Functions = {"Fn::Select": Function(data.select, takes_list("[index, list]", 2, 2), carries=True)}
_FROM_CFN: Functions = {
    "Ref": Special.REF,
    "Fn::GetAZs": Special.ZONES,
    "Fn::ResourceFacade": Special.FACADE,
    "Fn::Join": _JOIN,
    "Fn::Split": Function(text.cfn_split, takes_list("[delimiter, string]", 2, 2)),
    "Fn::Replace": Function(text.cfn_replace, text.check_cfn_replace),
    "Fn::Base64": Function(text.base64),
    "Fn::MemberListToMap": Function(data.member_list_to_map, takes_list("[key name, value name, list]", 3, 3)),
}

_HOT_CHANGES: Mapping[str, Functions] = {
    "2013-05-23": {
        **_FROM_CFN,
        **_SELECT,
        "get_param": Special.PARAMETER,
        "get_resource": Special.RESOURCE,
        "get_attr": Special.ATTRIBUTE,
        "get_file": Special.FILE,
        "resource_facade": Special.FACADE,
        "list_join": _JOIN,
        "str_replace": _replace(structures=False),
    },
    "2014-10-16": dict.fromkeys(_FROM_CFN, Special.REMOVED),
    "2015-04-30": {"repeat": _repeat(maps=False, zips=False), "digest": Function(text.digest)},
    "2015-10-15": {
        "Fn::Select": Special.REMOVED,
        "list_join": Function(partial(text.join, structures=True), takes_list("[delimiter, list, ...]", 2)),
        "str_replace": _replace(structures=True),
        "str_split": Function(text.split, text.check_split, drops=True),
    },
    "2016-04-08": {"map_merge": Function(data.map_merge, carries=True)},
    "2016-10-14": {
        "if": Special.IF,
        "yaql": _YAQL,
        "map_replace": Function(data.map_replace),
        "repeat": _repeat(maps=True, zips=False),
    },
    "2017-02-24": {
        "filter": Function(data.without, takes_list("[values, list]", 2, 2)),
        "str_replace_strict": _replace(structures=True, strict=True),
    },
    "2017-09-01": {
        "contains": _CONTAINS,
        "list_concat": Function(data.list_concat, carries=True),
        "list_concat_unique": Function(data.list_concat_unique),
        "make_url": Function(text.make_url, text.check_url, drops=True),
        "repeat": _repeat(maps=True, zips=True),
        "str_replace_vstrict": _replace(structures=True, strict=True, filled=True),
    },
    "2018-03-02": {},
    "2018-08-31": {},
    "2021-04-16": {},
}
_HOT_CONDITIONS: Mapping[str, Functions] = {
    "2016-10-14": {
        "get_param": Special.PARAMETER,
        "equals": _EQUALS,
        "not": Special.NOT,
        "and": Special.AND,
        "or": Special.OR,
    },
    "2017-09-01": {"yaql": _YAQL, "contains": _CONTAINS},
}
_RELEASES = {
    "newton": "2016-10-14",
    "ocata": "2017-02-24",
    "pike": "2017-09-01",
    "queens": "2018-03-02",
    "rocky": "2018-08-31",
    "wallaby": "2021-04-16",
}


def _up_to(version: str, changes: Mapping[str, Functions]) -> Functions:
    return {name: function for date, table in changes.items() if date <= version for name, function in table.items()}


def _hot(version: str) -> Dialect:
    functions, conditions = _up_to(version, _HOT_CHANGES), _up_to(version, _HOT_CONDITIONS)
    barred = dict.fromkeys(functions if conditions else (), Special.NOT_IN_CONDITIONS)
    return Dialect(version, True, functions, {**barred, **conditions})


_CFN: Functions = {**_FROM_CFN, **_SELECT, "Fn::FindInMap": Special.MAPPING, "Fn::GetAtt": Special.ATTRIBUTE}
_CFN_CONDITIONS: Functions = {
    "Ref": Special.PARAMETER,
    "Fn::FindInMap": Special.MAPPING,
    "Fn::Equals": _EQUALS,
    "Fn::Not": Special.NOT,
    "Fn::And": Special.AND,
    "Fn::Or": Special.OR,
}
_HOT = {version: _hot(version) for version in _HOT_CHANGES}

DIALECTS: Mapping[str, Mapping[str, Dialect]] = {
    "heat_template_version": _HOT | {name: _HOT[date] for name, date in _RELEASES.items()},
    "AWSTemplateFormatVersion": {
        "2010-09-09": Dialect("2010-09-09", False, {**_CFN, "Fn::If": Special.IF}, _CFN_CONDITIONS)
    },
    "HeatTemplateFormatVersion": {"2012-12-12": Dialect("2012-12-12", False, _CFN, {})},
}

FIRST_VERSION = {name: date for date, table in reversed(list(_HOT_CHANGES.items())) for name in table}
