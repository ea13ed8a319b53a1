"""A listener's certificates. Each must be a PKCS12 secret, or a container with a certificate and its key."""

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key, pkcs12

from ...cloud import Row
from ...web import Refusal, Request
from .. import barbican


def _get(request: Request, noun: str, url: str) -> Row:
    return barbican.get(request.cloud, request.caller, noun, url.rpartition("/")[2])


def _is_usable(request: Request, url: str) -> bool:
    try:
        if "/secrets/" in url:
            return pkcs12.load_pkcs12(_get(request, "secret", url)["_payload"], None).key is not None
        refs = _get(request, "container", url)["secret_refs"]
        parts = {each["name"]: _get(request, "secret", each["secret_ref"])["_payload"] for each in refs}
        key = load_pem_private_key(parts["private_key"], parts.get("private_key_passphrase"))
        return key.public_key() == x509.load_pem_x509_certificate(parts["certificate"]).public_key()
    except (Refusal, KeyError, ValueError):
        return False


def check_certificates(request: Request, listener: Row) -> None:
    urls = [*(listener["sni_container_refs"] or ()), *filter(None, [listener["default_tls_container_ref"]])]
    if urls and listener["protocol"] != "TERMINATED_HTTPS":
        words = f"Certificate container references are not allowed on {listener['protocol']} protocol listeners."
        raise Refusal(400, f"Validation failure: {words}")
    if bad := [url for url in urls if not _is_usable(request, url)]:
        raise Refusal(400, f"Could not retrieve certificate: {bad}")
