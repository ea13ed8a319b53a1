"""A project's objects in Barbican, seen and changed from outside the engine."""

import base64
import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.support.hot import resource


class Barbican:
    def __init__(self, project):
        self.session = project.cloud.session
        self.url = f"{self.session.get_endpoint(service_type='key-manager', interface='public')}/v1"

    def __call__(self, method, url, body=None, **options):
        return self.session.request(url if "://" in url else self.url + url, method, json=body, **options)

    def all(self, noun, name=None):
        found = self("GET", f"/{noun}s?limit=100").json()[f"{noun}s"]
        named = (each for each in found if name in (None, each.get("meta", each)["name"]))
        return [each | {"id": each[f"{noun}_ref"]} for each in named]

    def counts(self):
        return {noun: len(found) for noun in ("secret", "container", "order") if (found := self.all(noun))}

    def payload(self, url):
        return self("GET", f"{url}/payload", headers={"Accept": "application/octet-stream"}).content

    def store(self, name, payload):
        body = {"name": name, "payload": payload, "payload_content_type": "text/plain"}
        return self("POST", "/secrets", body).json()["secret_ref"]


def secret(payload="hunter2-hunter2", **properties):
    return resource("Barbican::Secret", payload=payload, **properties)


def binary(payload: bytes, **properties):
    encoded = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}
    return secret(base64.b64encode(payload).decode(), **encoded, **properties)


class Certificate:
    """Self-signed, with its key, in the forms that Octavia takes."""

    def __init__(self, host):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(days=1))
        signed, plain = builder.sign(key, hashes.SHA256()), serialization.NoEncryption()
        self.pem = signed.public_bytes(serialization.Encoding.PEM).decode()
        self.key = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain).decode()
        self.bundle = pkcs12.serialize_key_and_certificates(host.encode(), key, signed, None, plain)
