"""The proxy's certificate authority. Each process makes one, which only its sandboxes trust."""

import base64
import hashlib
import ssl
from functools import cache, lru_cache

import trustme
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509 import load_pem_x509_certificate


@cache
def _authority() -> trustme.CA:
    """Its certificates hold from the year 2000 to 3000, so a moved clock does not void them."""
    return trustme.CA(organization_name="pytest-openclaw")


def authority_pem() -> bytes:
    return _authority().cert_pem.bytes()


def authority_key_digest() -> str:
    """The form in which Chromium is told to trust a key."""
    key = load_pem_x509_certificate(authority_pem()).public_key()
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(encoded).digest()).decode()


@lru_cache(256)
def server_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = _authority().issue_cert(host)
    # Chromium looks for the key that it trusts among the certificates that it is sent.
    chain = [*certificate.cert_chain_pems, _authority().cert_pem, certificate.private_key_pem]
    with trustme.Blob(b"".join(part.bytes() for part in chain)).tempfile() as file:
        context.load_cert_chain(file)
    return context
