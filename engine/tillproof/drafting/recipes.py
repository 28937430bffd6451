"""Points a bundled recipe at a checkout of its shop, in place of the registry's copy."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tillproof.drafting.survey import Survey
from tillproof.targets import limits, load
from tillproof.targets.load import Target

STORE = "tillproof-store"
"""The recipe's own settings and seed data, copied into the checkout."""


@dataclass(frozen=True)
class Match:
    recipe: Target
    package: str
    """As the recipe pins it."""
    folder: str
    """Of that package, in the checkout."""

    @property
    def store(self) -> Path:
        return self.recipe.file.parent / self.recipe.spec.source.path


def find(survey: Survey) -> Match | None:
    names = {}
    for file, text in survey.texts.items():
        path = PurePosixPath(file)
        if path.name == "package.json":
            names[str(survey.manifest(file).get("name"))] = str(path.parent)
        elif path.name in ("pyproject.toml", "setup.py", "setup.cfg") and (
            named := re.search(r"""(?m)(?:^\s*|setup\(\s*)name\s*=\s*['"]?([\w.-]+)""", text)
        ):
            names[canonicalize_name(named[1])] = str(path.parent)
    for recipe in (load.bundled(name) for name in load.bundled_names()):
        pinned = {package.rpartition("@")[0]: package for package in recipe.spec.source.npm}
        pinned |= {canonicalize_name(Requirement(package).name): package for package in recipe.spec.source.pypi}
        for name, package in pinned.items():
            if name in names:
                return Match(recipe, package, names[name])
    return None


def text(match: Match) -> str:
    document: Any = tomlkit.parse(limits.read_text(match.recipe.file))
    spec, shop, folder = match.recipe.spec, document["shop"], shlex.quote(f"./{match.folder}")
    others = [shlex.quote(package) for package in (*spec.source.npm, *spec.source.pypi) if package != match.package]

    def in_store(command: str) -> str:
        return f"cd {STORE} && {command}"

    for key in ("install", "build", "migrate", "setup", "workers", "jobs"):
        if commands := getattr(spec.shop, key):
            shop[key] = list(map(in_store, commands))
    shop["start"] = in_store(
        f"exec {spec.shop.start}" if re.fullmatch(r"[^=;&|]+", str(spec.shop.start)) else str(spec.shop.start)
    )
    theirs = list(shop.get("install", ()))
    if spec.source.npm:
        linking = in_store(" ".join(["npm install --no-save", f"../{folder}", *others]))
        shop["install"] = ["npm install", linking, *theirs]
    else:
        shop["install"] = [*theirs, " ".join(["pip install -e", folder, *others])]  # last, so that no pin replaces it
    if "PYTHONPATH" in spec.shop.env:
        shop["env"]["PYTHONPATH"] = spec.shop.env["PYTHONPATH"].replace("/shop", f"/shop/{STORE}")
    document["source"] = {"path": "."}
    return (
        f"# The bundled recipe `{spec.name}`, pointed at this checkout. Its settings and seed data are in {STORE}/.\n"
        f"# TODO: it was written for {match.package} as published. Add to `install` and `build` whatever this checkout "
        f"must compile first\n{tomlkit.dumps(document)}"
    )
