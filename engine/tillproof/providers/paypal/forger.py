"""A forger who signs with a certificate of their own, and serves it from a host that looks like PayPal's."""

from functools import cache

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
    return signer().key.self_signed(signing.SIGNER_NAME)
