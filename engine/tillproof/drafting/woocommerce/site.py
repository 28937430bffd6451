"""Finds the site in a repository, and writes its target file."""

import shlex
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from tillproof.core.wording import printable
from tillproof.drafting import toml
from tillproof.drafting.recipes import STORE
from tillproof.errors import BadInput

SETUP = Path(__file__).with_name("store")
"""The scripts that make a store. They are copied into the checkout."""

_PLUGINS = "wp-content/plugins"
_GATEWAYS = {"stripe": "woocommerce-gateway-stripe", "paypal": "woocommerce-paypal-payments"}


@dataclass(frozen=True)
class Site:
    name: str
    home: Path
    """WordPress's folder, from the top of the repository."""
    providers: tuple[str, ...]
    """Those whose gateways it has."""


def find(top: Path) -> Site | None:
    marks = (mark for depth in ("", "*/", "*/*/") for mark in sorted(top.glob(depth + _main_file("woocommerce"))))
    if (mark := next((mark for mark in marks if mark.resolve() == mark), None)) is None:
        return None
    home = mark.parents[3]
    if not (home / "wp-load.php").is_file():
        raise BadInput(
            f"{home} has WooCommerce, but not WordPress itself. Copy WordPress's files there, beside wp-content."
        )
    providers = tuple(provider for provider, plugin in _GATEWAYS.items() if (home / _main_file(plugin)).is_file())
    if not providers:
        names = " nor ".join(_GATEWAYS.values())
        raise BadInput(f"{home} has WooCommerce, but neither {names}. For another gateway, see docs/wordpress.md.")
    return Site(printable(top.name) or "shop", home.relative_to(top), providers)


def text(site: Site, provider: str) -> str:
    templates = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    template = templates.from_string(files(__package__).joinpath("target.toml.jinja").read_text("utf-8"))
    config = shlex.quote(f"./{site.home / 'wp-config.php'}")
    return template.render(
        pair=toml.pair,
        name=site.name,
        home=str(site.home),
        libraries=[str(site.home / folder) for folder in ("wp-includes", "wp-admin")],
        build=[f"cp --remove-destination {STORE}/wp-config.php {config}"],
        provider=provider,
        gateway=_GATEWAYS[provider],
        store=STORE,
    )


def _main_file(plugin: str) -> str:
    return f"{_PLUGINS}/{plugin}/{plugin}.php"
