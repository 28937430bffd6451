"""Fills the pages' templates. Whatever they are given is shown as text, unless a template marks it as safe."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tillproof.core.wording import printable


def _shown(value: object) -> object:
    is_text = isinstance(value, str) and not hasattr(value, "__html__")
    return printable(str(value)) if is_text else value


_TEMPLATES = Environment(
    loader=PackageLoader("tillproof.report"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def asset(name: str) -> str:
    return (Path(__file__).with_name("page") / name).read_text("utf-8")


def render(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values, style=asset("report.css")).encode()
