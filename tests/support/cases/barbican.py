"""Barbican's types. None can change, so what spoils one is its deletion."""

from operator import itemgetter

from tests.support.hot import ref
from tests.support.type_cases import Case
from tests.support.vault import Barbican, secret

SECRETS = {name: secret(f"the secret {name}") for name in "abc"}


def case(type, noun, first, second, shows, values, **more) -> Case:
    def objects(project):
        barbican = Barbican(project)
        found = barbican.all(noun, type)
        return [
            each | {"text": barbican.payload(each["id"]).decode()} if "content_types" in each else each
            for each in found
        ]

    return Case(
        *(f"Barbican::{type}", {"name": type} | first, second, "replace", f"barbican POST /v1/{noun}s$", objects),
        *(shows, values, lambda project, body: Barbican(project)("DELETE", body["id"])),
        needs="key-manager",
        **more,
    )


def container(type, first, second, values) -> Case:
    def names(body):
        return sorted(each["name"] for each in body["secret_refs"])

    return case(f"{type}Container", "container", first, second, names, values, around=SECRETS)


CASES = [
    case("Secret", "secret", {"payload": "één\n"}, {"payload": "two"}, itemgetter("text"), ("één", "two")),
    container("Generic", *({"secrets": [{"name": name, "ref": ref(name)}]} for name in "ab"), (["a"], ["b"])),
    container(
        "Certificate",
        {"certificate_ref": ref("a")},
        {"private_key_ref": ref("b")},
        (["certificate"], ["certificate", "private_key"]),
    ),
    container(
        "RSA",
        {"private_key_ref": ref("a"), "public_key_ref": ref("b")},
        {"private_key_passphrase_ref": ref("c")},
        (["private_key", "public_key"], ["private_key", "private_key_passphrase", "public_key"]),
    ),
    case(
        *("Order", "order", {"type": "key", "algorithm": "aes", "bit_length": 128}, {"bit_length": 256}),
        *(lambda body: body["meta"]["bit_length"], (128, 256)),
    ),
]
