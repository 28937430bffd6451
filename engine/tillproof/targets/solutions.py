"""Code for one of the evaluation's tasks: a user's file, or a bundled reference or mutant."""

import hashlib
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from tillproof.core.tasks import TASKS
from tillproof.core.tasks.task import Task
from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.targets import limits

TYPESCRIPT, PYTHON = LANGUAGES = ("typescript", "python")
LONGEST = limits.SOLUTION.size
_SUFFIXES = {".py": PYTHON, **dict.fromkeys((".ts", ".mts", ".js", ".mjs"), TYPESCRIPT)}


@dataclass(frozen=True)
class Solution:
    task: str
    language: str
    code: str

    @property
    def file(self) -> str:
        return "solution.py" if self.language == PYTHON else "solution.ts"

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.task, self.language, self.code)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Mutant:
    name: str
    solution: Solution
    attacks: tuple[str, ...]
    """As JSON. Each breaks it, and leaves the reference alone."""
    needs_search: bool
    """The listed scenarios and the crash sweep let it pass."""


def task_named(name: str) -> Task:
    if name not in TASKS:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, TASKS, n=1))
        raise BadInput(f"There is no task {name!r}. Choose from: {', '.join(TASKS)}.{hint}")
    return TASKS[name]


def read(task: Task, given: str) -> Solution:
    file = Path(given).expanduser()
    if not file.exists():
        known = bundled(task)
        if given not in known:
            raise BadInput(f"{given} is not a file, nor a bundled solution of {task.name} ({', '.join(known)}).")
        return known[given]
    if file.suffix.lower() not in _SUFFIXES:
        raise BadInput(f"{file} is neither TypeScript nor Python. Give it the ending .ts or .py.")
    code = limits.read_text(file, limits.SOLUTION)
    return Solution(task.name, _SUFFIXES[file.suffix.lower()], code.replace("\r\n", "\n"))


def reference(task: Task, language: str = TYPESCRIPT) -> Solution:
    name = f"{task.name.replace('-', '_')}.py" if language == PYTHON else f"{task.name}.ts"
    return Solution(task.name, language, paths.bundled("fixtures", "tasks", "references", name).read_text("utf-8"))


def mutants(task: Task) -> list[Mutant]:
    """Each is the TypeScript reference with some text replaced, or has a body of its own."""
    found = []
    for name, entry in tomllib.loads(
        paths.bundled("fixtures", "tasks", f"{task.name}.toml").read_text("utf-8")
    ).items():
        code = reference(task).code
        if "body" in entry:
            code = code[: code.index("{\n", code.index("\nexport ")) + 2] + entry["body"] + "}\n"
        for old, new in entry.get("edits", ()):
            assert code.count(old) == 1, f"{name}: {old}"
            code = code.replace(old, new)
        solution = Solution(task.name, TYPESCRIPT, code)
        found.append(Mutant(name, solution, tuple(entry.get("attacks", ())), entry.get("needs_search", False)))
    return found


def bundled(task: Task) -> dict[str, Solution]:
    references = {"reference": reference(task), "reference-python": reference(task, PYTHON)}
    return references | {mutant.name: mutant.solution for mutant in mutants(task)}
