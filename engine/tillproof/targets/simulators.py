"""The simulated provider that a target file asks for."""

from tillproof.net.authority import Authority
from tillproof.providers.interface import Provider
from tillproof.providers.registry import PROVIDERS
from tillproof.targets.schema import TargetFile


def provider_for(spec: TargetFile, authority: Authority) -> Provider:
    return PROVIDERS[spec.provider].simulator(getattr(spec, spec.provider, None), authority, spec.sends_method)
