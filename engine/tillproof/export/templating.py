"""The templates of exported tests and texts."""

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("tillproof.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
