"""A forger who signs with a certificate of their own, and serves it from a host that looks like PayPal's."""

from datetime import UTC, datetime
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tillproof.providers.paypal import resources, signing

# Under a reserved domain. A check that the URL starts with PayPal's, or contains it, lets them through.
_DOMAIN = ".forger.example"
HOSTS = tuple(resources.origin(sandbox).removeprefix("https://") + _DOMAIN for sandbox in (False, True))
# Not PayPal's id, or a shop that keeps certificates by id would answer by what an earlier run had left.
CERTIFICATE = "CERT-360caa42-fca2a594-0f0f0f0f"


def certificate_url(sandbox: bool) -> str:
    return f"{resources.origin(sandbox)}{_DOMAIN}{signing.CERTIFICATES}{CERTIFICATE}"


def signer() -> signing.Signer:
    return signing.Signer(signing.key_of("a forger"))


@cache
def certificate() -> bytes:
    """It has PayPal's name and has not expired, so only its chain gives it away."""
    private = signer().key
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, signing.SIGNER_NAME)])
    start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2200))
    builder = x509.CertificateBuilder(name, name, private.public_key(), x509.random_serial_number(), start, end)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(signing.SIGNER_NAME)]), critical=False)
    return builder.sign(private, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
