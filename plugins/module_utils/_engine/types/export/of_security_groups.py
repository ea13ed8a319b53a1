"""Drafts of security groups. A rule is written inside its group, unless two groups would then need each other."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...model.markers import marker_of, unmarked
from ...model.schema import Properties
from ..neutron.security_group import SecurityGroup
from ..neutron.security_group_rule import SecurityGroupRule
from ..neutron.traffic import RULE_PROPERTIES, as_declared, traffic_key
from .drafts import Drafts, Ref, from_body, given

_KIND = "security_group"


def _usual(group: Body, **rule: str) -> set[str]:
    rules = ({"ethertype": each, "security_group_id": group["id"], **rule} for each in ("IPv4", "IPv6"))
    return {traffic_key(as_declared(each)) for each in rules}


def _keys(rules: list[Body]) -> set[str]:
    return {traffic_key(as_declared(rule)) for rule in rules}


def _free_rules(drafts: Drafts, group: Body) -> list[Body]:
    """A rule cannot be changed, so it keeps the marker of a stack that is no more."""

    def is_held(rule: Body) -> bool:
        marker = marker_of(rule)
        return bool(drafts.holdings.holder("security_group_rule", rule["id"])) or (
            marker is not None and marker.label in drafts.holdings.unreadable_labels
        )

    rules = (rule for rule in group["security_group_rules"] if not is_held(rule))
    return sorted(
        rules, key=lambda rule: (rule["direction"] == "egress", rule["port_range_min"] or 0, _keys([rule]).pop())
    )


def _inline(rule: Body) -> Properties:
    declared = given(protocol=rule["protocol"]) | from_body(RULE_PROPERTIES, rule)
    if remote := rule["remote_group_id"]:
        declared["remote_mode"] = "remote_group_id"
        declared |= {"remote_group_id": Ref(_KIND, remote)} if remote != rule["security_group_id"] else {}
    return declared


def _reaches(needs: dict[str, set[str]], start: str, end: str) -> bool:
    seen = [start]
    for each in seen:
        seen += needs.get(each, set()).difference(seen)
    return end in seen


def _closing_circles(groups: dict[str, list[Body]]) -> set[str]:
    """A rule of its own cannot say "any protocol", so those get their place inside a group first."""
    needs: dict[str, set[str]] = {}
    closing = set()
    rules = [(id, rule) for id, held in groups.items() for rule in held if rule["remote_group_id"] not in (None, id)]
    for id, rule in sorted(rules, key=lambda pair: pair[1]["protocol"] is not None):
        if _reaches(needs, rule["remote_group_id"], id):
            closing.add(rule["id"])
        else:
            needs.setdefault(id, set()).add(rule["remote_group_id"])
    return closing


def _default_group(drafts: Drafts, group: Body) -> None:
    drafts.selection.chosen.discard((_KIND, group["id"]))
    usual = _usual(group, direction="egress") | _usual(group, direction="ingress", remote_group_id=group["id"])
    if _keys(_free_rules(drafts, group)) - usual:
        drafts.omit((_KIND, group["id"]), None, "no stack can hold the group `default`, so its rules are not written")


def _group(drafts: Drafts, group: Body, rules: list[Body], closing: set[str]) -> None:
    key, inline, apart = (_KIND, group["id"]), list[Body](), list[Body]()
    for rule in rules:
        words = f"rules.{rule['id']}"
        if rule.get("remote_address_group_id"):
            drafts.omit(key, words, "a template cannot name an address group")
        elif rule["id"] in closing and not rule["protocol"]:
            drafts.omit(key, words, "two groups admit any protocol from each other, which HOT cannot say")
        elif reason := drafts.mistake(SecurityGroup.name, {"rules": [_inline(rule)]}):
            drafts.omit(key, words, reason)
        else:
            (apart if rule["id"] in closing or (marker_of(rule) and rule["protocol"]) else inline).append(rule)
    egress = [rule for rule in inline if rule["direction"] == "egress"]
    if _keys(egress) == _usual(group, direction="egress") and not any(rule.get("description") for rule in egress):
        inline = [rule for rule in inline if rule not in egress]
    elif not egress:
        drafts.omit(key, "rules", "it lacks the egress rules that Neutron gives to a new group, which HOT cannot say")
    drafts.add_object(_KIND, SecurityGroup.name, group, given(rules=[_inline(rule) for rule in inline]))
    for rule in apart:
        noun = "_".join(str(each) for each in (rule["protocol"], rule["port_range_min"]) if each is not None)
        drafts.add_object("security_group_rule", SecurityGroupRule.name, unmarked(rule), noun=noun, after=Ref(*key))


def security_groups(drafts: Drafts, groups: list[Body]) -> None:
    rules = {group["id"]: _free_rules(drafts, group) for group in groups if group["name"] != "default"}
    closing = _closing_circles(rules)
    for group in groups:
        if group["id"] in rules:
            _group(drafts, group, rules[group["id"]], closing)
        else:
            _default_group(drafts, group)
