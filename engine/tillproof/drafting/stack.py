"""How a shop is installed, migrated and started."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tillproof.drafting import drivers
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import NAMES

_NODE_FRAMEWORKS = ("next", "@nestjs/core", "fastify", "koa", "express", "hono")
_SETUP = re.compile(
    r"(?i)migrat|seed|(init|setup|create)[-_:]?(db|database|tables)|db[-_:]?(init|setup|push)|^setup(_local|_data)?$"
)
_NOT_SETUP = re.compile(r"(?i)down|undo|rollback|reset|generate|create$|make|new|status|dev|test|watch")
_EXPORTS = re.compile(r"(?m)^(export |module\.exports|exports\.)")
_CALLS = re.compile(r"(?m)^(await |if \(|\(async|\w[\w.]*\()")
_ASKS = re.compile(r"readline|inquirer|@clack/|\bprompts?\b|\binput\(")
_NODE_LOCKS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
}
_PAGE = re.compile(r"(src/)?app/([^\[]*/)?(page|layout|sitemap)\.[jt]sx?")
_IS_DYNAMIC = re.compile(
    r"use client|force-dynamic|revalidate = 0|searchParams|\b(headers|cookies|connection|auth)\(\)"
)
_WATCHERS = {
    r"tsx (?:watch )?(\S+)": "tsx",
    r"(?:ts-node-dev|nodemon)(?: --[\w-]+| ts-node)* (\S+\.ts)": "ts-node --transpile-only",
}
"""Commands that would never end, or would start the shop again, and the programs that run their file once."""
_FIRST_FREE_PORT = 1024
_DJANGO_SEED = re.compile(r"management/commands/((?:seed|populate)\w*)\.py$")
_FLASK_SEED = re.compile(r"""\.cli\.command\(["']((?:seed|init.db|create.db)[\w-]*)["']""")
_PROGRAMS = "node_modules/.bin"
_GUNICORN = "gunicorn --threads 8 --bind 127.0.0.1:{port}"


@dataclass
class Stack:
    framework: str = ""
    shop: dict[str, str | int | list[str]] = field(default_factory=dict)
    """The keys of [shop]."""


def of(survey: Survey) -> Stack:
    stack = {"node": _node, "python": _python, "php": _php}[survey.language](survey)
    stack.shop["setup"] = stack.shop["setup"] or _sql_files(survey)
    stack.shop = {key: value for key, value in stack.shop.items() if value}
    return stack


def _scripts(survey: Survey) -> list[str]:
    """Files that look as if they make or fill the database, migrations before seeds."""
    paths = (PurePosixPath(name) for name in survey.code if _is_near_the_top(name))
    found = (str(path) for path in paths if _SETUP.search(path.stem) and path.name != "setup.py")
    return sorted((name for name in found if _runs_unattended(survey.code[name])), key=lambda name: "seed" in name)


def _is_near_the_top(name: str) -> bool:
    return name.removeprefix("src/").count("/") <= 1 and "migrations" not in name


def _runs_unattended(code: str) -> bool:
    """It asks no questions, and does more than to export a function."""
    only_exports = _EXPORTS.search(code) and not _CALLS.search(code)
    return not only_exports and not _ASKS.search(code)


def _sql_files(survey: Survey) -> list[str]:
    """Commands that run its plain SQL: what makes tables, and then what fills them."""
    texts = {name: text for name, text in survey.texts.items() if name.endswith(".sql") and "down" not in name.lower()}
    making = sorted(name for name, text in texts.items() if re.search(r"(?i)(create|alter) table", text))
    filling = sorted(name for name, text in texts.items() if name not in making and re.search(r"(?i)insert into", text))
    return [*making, *filling] if making else []


def payment_packages(survey: Survey) -> list[str]:
    """Those that are built on a provider's SDK, where the shop's own code never calls that."""
    providers = "|".join(NAMES)
    if any(
        re.search(rf"""(?m)(^import|^from|require\(|from) *['"]?@?({providers})\b""", text)
        for text in survey.code.values()
    ):
        return []
    pinned = {name: version for name, version in survey.dependencies.items() if re.fullmatch(r"\d[\w.]*", version)}
    plugins = [name for name in pinned if re.search(rf"[\w-]({providers})|({providers})-(?!.*(sdk|js))", name)]
    # A plugin's name often begins with that of the shop which it is for.
    own = [
        name for name in pinned if any(one == name or (one.startswith(f"{name}-") and "-" in name) for one in plugins)
    ]
    joint = {"python": "==", "node": "@"}.get(survey.language)
    return [f"{name}{joint}{pinned[name]}" for name in own if joint]


def _node(survey: Survey) -> Stack:
    manifest, needs = survey.manifest("package.json"), survey.dependencies
    table = manifest.get("scripts")
    scripts = {name: str(command) for name, command in table.items()} if isinstance(table, dict) else {}
    install = next((command for name, command in _NODE_LOCKS.items() if survey.has(name)), "npm install")
    build = [_script(scripts, "build")] if "build" in scripts else []
    servers = (name for name, text in survey.code.items() if ".listen(" in text and name.endswith("js"))
    start = next((f"node {shlex.quote(name)}" for name in servers), "")
    if named := next((name for name in ("start", *(() if start else ("dev", "serve"))) if name in scripts), None):
        start = _script(scripts, named)
    if "next" in needs:
        # Its own scripts may also migrate, which a build cannot, or start the server for development.
        build, start = _next_build(survey), f"{_PROGRAMS}/next start --port {{port}}"
    # From version 7 on it needs no program from Prisma's own host, but would still ask for one.
    if re.match(r"\D*([7-9]|\d\d)", needs.get("prisma", "")):
        install += "" if install.startswith("yarn") else " --ignore-scripts"
        build = [f"PRISMA_SCHEMA_ENGINE_BINARY=/bin/false {one}" for one in (f"{_PROGRAMS}/prisma generate", *build)]
    return Stack(
        next((name for name in _NODE_FRAMEWORKS if name in needs), ""),
        {
            "install": [install] if manifest else [],
            "build": build,
            "setup": _node_setup(survey, scripts),
            "start": start,
            "port": 0 if "next" in needs else _fixed_port(survey),
        },
    )


def _fixed_port(survey: Survey) -> int:
    """The number that its server listens on, whatever it is told. 0 if there is none."""
    for text in survey.code.values():
        if called := re.search(r"\.listen\(\s*(\w+)\s*[,)]", text):
            given = re.search(rf"\b{called[1]}\s*(?::\s*number\s*)?=\s*(\d+)\s*(;|$)", text, re.MULTILINE)
            port = given[1] if given else called[1]
            return int(port) if re.fullmatch(r"[1-9]\d{3}", port) and int(port) >= _FIRST_FREE_PORT else 0
    return 0


def _next_build(survey: Survey) -> list[str]:
    """A build has no database, so pages that would load their data then are left to do so at each request."""
    pages = (text for name, text in survey.code.items() if _PAGE.fullmatch(name))
    loads_early = any(re.search(r"\bawait\b", text) and not _IS_DYNAMIC.search(text) for text in pages)
    loads_early |= any(re.search("generateStaticParams|getStaticProps", text) for text in survey.code.values())
    version = survey.version("next") or (99,)
    if not loads_early or version < (14, 2):
        return [f"{_PROGRAMS}/next build"]
    # From 15.3 on, the first mode leaves the values of NEXT_PUBLIC_ out of the browser's code.
    modes = ("compile", "generate-env") if version >= (15, 3) else ("compile",)
    return [f"{_PROGRAMS}/next build --experimental-build-mode {mode}" for mode in modes]


def _script(scripts: Mapping[str, str], name: str) -> str:
    """A plain `node FILE` needs no npm around it, and nothing that watches its files."""
    plain = re.fullmatch(r"node(?:mon)? ([\w./-]+)(?<!\.ts)", scripts[name])
    if plain and f"pre{name}" not in scripts:
        return f"node {plain[1]}"
    for pattern, program in _WATCHERS.items() if f"pre{name}" not in scripts else ():
        if watched := re.fullmatch(pattern, scripts[name]):
            return f"{_PROGRAMS}/{program} {watched[1]}"
    # A package manager is provided only if one of the target's commands names it.
    manager = re.search(r"\b(bun|pnpm|yarn)x? ", scripts[name])
    return f"{manager[1] if manager else 'npm'} run {shlex.quote(name)}"


def _node_setup(survey: Survey, scripts: Mapping[str, str]) -> list[str]:
    def is_setup(name: str) -> bool:
        files = (survey.code.get(word.removeprefix("./")) for word in scripts[name].split())
        is_named_so = _SETUP.search(name) and not _NOT_SETUP.search(name) and "prisma " not in scripts[name]
        return bool(is_named_so) and all(map(_runs_unattended, filter(None, files)))

    commands = {name: _script(scripts, name) for name in filter(is_setup, scripts)}
    if not commands:
        runners = {"js": "node", **({"ts": f"{_PROGRAMS}/tsx"} if "tsx" in survey.dependencies else {})}
        files = (name for name in _scripts(survey) if name[-2:] in runners)
        commands = {name: f"{runners[name[-2:]]} {shlex.quote(name)}" for name in files}
    seeds = [command for name, command in commands.items() if "seed" in name]
    tables = [command for name, command in commands.items() if "seed" not in name]
    if any(re.fullmatch(r"prisma/migrations/[^/]+/migration\.sql", name) for name in survey.texts):
        tables = ["prisma/migrations/*/migration.sql"]
    elif "prisma" in survey.dependencies:
        tables = [f"{_PROGRAMS}/prisma db push"]
    elif "drizzle-kit" in survey.dependencies:
        tables = [f"{_PROGRAMS}/drizzle-kit push --force"]
    return [*(tables or _sql_files(survey)), *seeds]


def _python(survey: Survey) -> Stack:
    needs = " ".join(survey.texts.get(name, "") for name in ("requirements.txt", "pyproject.toml"))
    install, pip = [], "pip install"
    if survey.has("uv.lock"):
        install, pip = ["uv sync"], "uv pip install"
    elif survey.has("poetry.lock"):
        install.append("poetry install --no-root")
    elif survey.has("requirements.txt"):
        install.append("pip install -r requirements.txt")
    elif survey.has("pyproject.toml") or survey.has("setup.py"):
        install.append("pip install -e .")
    setup = [_running(survey, name) for name in _scripts(survey)]
    framework, start = _python_server(survey)
    # Alembic's own folder is often there with no migration in it.
    if any("down_revision" in text for text in survey.code.values()):
        if survey.has("alembic.ini"):
            setup.insert(0, "alembic upgrade head")
        elif framework == "Flask":
            setup.insert(0, f"flask --app {start.split()[-1]} db upgrade")
    install += [f"{pip} {driver}" for driver in drivers.missing(survey)]
    if framework == "Django" and survey.has("manage.py"):
        seeds = (found[1] for name in survey.code if (found := _DJANGO_SEED.search(name)))
        setup = ["python manage.py migrate", *setup, *(f"python manage.py {name}" for name in seeds)]
    if framework == "Flask":
        seeds = (name for text in survey.code.values() for name in _FLASK_SEED.findall(text))
        setup += [f"flask --app {start.split()[-1]} {name}" for name in sorted(seeds)]
    if (server := start.partition(" ")[0]) and server not in needs.lower():
        install.append(f"{pip} {server}")
    return Stack(framework, {"install": install, "setup": setup, "start": start})


def _module(name: str) -> str:
    return name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _running(survey: Survey, name: str) -> str:
    is_in_package = "/" in name and f"{name.rpartition('/')[0]}/__init__.py" in survey.texts
    return f"python -m {shlex.quote(_module(name))}" if is_in_package else f"python {shlex.quote(name)}"


def _python_server(survey: Survey) -> tuple[str, str]:
    for name, text in survey.code.items():
        if "get_wsgi_application()" in text:
            return "Django", f"{_GUNICORN} {shlex.quote(_module(name))}"
    for name, text in survey.code.items():
        made = re.search(r"(?m)^(\w+)(?::[^=\n]+)? = (?:\w+\.)?(Flask|FastAPI|Starlette)\(", text)
        factory = re.search(r"(?ms)^def (create_app|make_app)\(.*?\b(Flask|FastAPI|Starlette)\(", text)
        if found := made or factory:
            application = f"{_module(name)}:{found[1]}"
            if found[2] == "Flask":
                return "Flask", f"{_GUNICORN} {shlex.quote(application if made else application + '()')}"
            server = "uvicorn --port {port}" if made else "uvicorn --port {port} --factory"
            return found[2], f"{server} {shlex.quote(application)}"
    return "", ""


def _php(survey: Survey) -> Stack:
    consoles = {
        "artisan": ("Laravel", ["php artisan migrate --force --seed"]),
        "bin/console": ("Symfony", ["php bin/console doctrine:migrations:migrate --no-interaction"]),
    }
    plain = ("", [f"php {shlex.quote(name)}" for name in _scripts(survey)])
    framework, setup = next((known for name, known in consoles.items() if survey.has(name)), plain)
    roots = (name for name in ("public", "web", "www", "htdocs", ".") if survey.has(f"{name}/index.php"))
    install = ["composer install --no-interaction"] if survey.has("composer.json") and not survey.has("vendor") else []
    return Stack(framework, {"install": install, "setup": setup, "docroot": next(roots, ".")})
