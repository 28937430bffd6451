"""The providers that a target file can name."""

from importlib import import_module

from tillproof.providers.definition import Definition

# Each is a folder beside this file. `init` falls back on the first.
NAMES = (
    "paypal",
    "stripe",
)

PROVIDERS: dict[str, Definition] = {
    name: import_module(f"{__package__}.{name}.definition").DEFINITION for name in NAMES
}
DIALECTS = {name: provider.dialect for name, provider in PROVIDERS.items()}


def credentials_of(provider: str) -> list[str]:
    """The placeholders with which a shop logs in."""
    return [f"{{{name}}}" for name in DIALECTS[provider].credentials]
