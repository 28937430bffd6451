"""The simulated provider that a target file asks for."""

from tillproof.net.authority import Authority
from tillproof.providers.interface import Json, Provider
from tillproof.providers.registry import PROVIDERS
from tillproof.targets.schema import TargetFile


def provider_for(spec: TargetFile, authority: Authority) -> Provider:
    return PROVIDERS[spec.provider].simulator(settings_of(spec), authority)


def settings_of(spec: TargetFile) -> Json:
    return PROVIDERS[spec.provider].settings(getattr(spec, spec.provider, None), spec.sends_method)
