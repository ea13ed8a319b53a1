"""A wait condition and its handle, under the names that Heat gives to those that use Swift."""

from __future__ import annotations

from dataclasses import replace

from .wait_condition import WaitCondition


class SwiftSignal(WaitCondition):
    name = "OS::Heat::SwiftSignal"
    properties = WaitCondition.properties | {"count": replace(WaitCondition.properties["count"], maximum=1000)}
