"""Users, keys and policies. In Heat they only let a guest call Heat, so here they stand for nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..scope import Reading
from .keys_given import GivenKeys, Shape, not_in_heat
from .translation import Piece, Translation, Use

_NO_KEY = "''"
"""A shell reads it as an empty word. Given any other key, cfn-init calls Heat and dies."""


class _ForHeatOnly(Translation):
    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        use.warn(
            f"an {self.name} only serves calls to Heat's API, so nothing is made for it. "
            "cfn-init and cfn-signal work without it; cfn-hup and cfn-push-stats do not work"
        )
        yield Piece(self.name)

    def reference(self, use: Use, reading: Reading) -> Any:
        return use.identity.name


class User(_ForHeatOnly):
    name = "AWS::IAM::User"
    shape = Shape(
        dict.fromkeys(("Path", "Groups", "Policies"), ""),
        refused={"LoginProfile": "no user is made, so nobody could log in with it"},
    )


class AccessKey(_ForHeatOnly):
    name = "AWS::IAM::AccessKey"
    shape = Shape({"UserName": ""}, ("UserName",), not_in_heat("Serial", "Status"))
    attributes = {"UserName": "", "SecretAccessKey": ""}

    def reference(self, use: Use, reading: Reading) -> Any:
        return _NO_KEY

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        return use.given(reading)[name] if name == "UserName" else _NO_KEY


class AccessPolicy(_ForHeatOnly):
    name = "OS::Heat::AccessPolicy"
    shape = Shape({"AllowedResources": ""}, ("AllowedResources",))
