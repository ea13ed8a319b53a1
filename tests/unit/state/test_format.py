import json
import random

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state import envelope, names, serial
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.envelope import Envelope
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.keys import Keys
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import Record, Stack
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import (
    NewerState,
    UnreadableState,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Secret

from tests.unit.state import samples

SCALARS = [None, True, False, 0, 2, 1.5, "", "2", "$secret", "$pairs", "ü\n\udc80"]


def value(chance, depth=4, secrets=True):
    kind = chance.choice(["scalar", "list", "dict", "dict", "secret"]) if depth else "scalar"
    if kind == "secret" and secrets:
        return Secret(value(chance, depth - 1, secrets=False))
    if kind == "scalar":
        return chance.choice(SCALARS)
    items = [value(chance, depth - 1, secrets) for _ in range(chance.randint(0, 3))]
    return items if kind == "list" else {chance.choice(SCALARS): item for item in items}


def test_any_value_round_trips():
    chance = random.Random(1)
    for _ in range(500):
        record = Record("k", "a", "t", data={"value": value(chance)})
        back = serial.build(Record, serial.loads(serial.dumps(record)))
        assert back == record and serial.dumps(back) == serial.dumps(record)


def test_nested_dataclasses_round_trip():
    assert serial.build(Stack, serial.loads(serial.dumps(samples.stack()))) == samples.stack()


def test_defaults_are_left_out():
    assert json.loads(serial.dumps(Record("k", "a", "t"))) == {"key": "k", "address": "a", "type": "t"}


def test_unknown_is_never_stored():
    with pytest.raises(TypeError, match="Unknown"):
        serial.dumps(Record("k", "a", "t", properties={"id": UNKNOWN}))


def test_field_of_a_later_release_is_not_dropped():
    with pytest.raises(NewerState, match="colour"):
        serial.build(Stack, {"name": "n", "id": "i", "colour": "red"})


def test_earlier_format_is_migrated(monkeypatch):
    keys = Keys(None, None)
    stored = Envelope.seal(b"[1]", keys, kind="head").to_bytes()
    monkeypatch.setitem(envelope.MIGRATIONS, envelope.FORMAT, lambda kind, content: [kind, *content])
    monkeypatch.setattr(envelope, "FORMAT", envelope.FORMAT + 1)
    assert Envelope.parse(stored).content(keys) == ["head", 1]


def test_any_flipped_bit_or_cut_is_noticed():
    stored = Envelope.seal(b'{"a": 1}', Keys(None, None), kind="head").to_bytes()
    for place, byte in enumerate(stored):
        for damaged in (stored[:place], stored[:place] + bytes([byte ^ 1]) + stored[place + 1 :]):
            with pytest.raises(UnreadableState):
                Envelope.parse(damaged)


def test_encrypted_object_cannot_be_altered_even_with_a_right_checksum():
    keys = Keys("pass", None)
    sealed = Envelope.seal(b"[1]", keys, kind="head", stack="a")
    assert sealed.content(keys) == [1]
    for altered in (Envelope({**sealed.header, "stack": "b"}, sealed.body), Envelope(sealed.header, sealed.body[1:])):
        with pytest.raises(UnreadableState):
            Envelope.parse(altered.to_bytes()).content(keys)


def test_names_stay_apart_and_in_their_place():
    chance = random.Random(2)
    given = {"".join(chance.choices("aA./\\=~2f é\0", k=chance.choice([0, 1, 2, 3, 200]))) for _ in range(2000)}
    segments = {names.segment(name): name for name in given}
    assert len(segments) == len(given)
    for segment, name in segments.items():
        assert names.is_segment(segment) and len(segment) <= 120
        assert names.name_of(segment) == (name if 0 < len(name) < 200 else None)
