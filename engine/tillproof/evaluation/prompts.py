"""What a model is asked. The rules in it are the sentences of the rules that judge the answer."""

import re

from tillproof.core.tasks import TASKS
from tillproof.core.tasks.task import CALL_NAMES, REPEATS, Task
from tillproof.core.wording import code_block
from tillproof.evaluation import comments
from tillproof.evaluation.trials import Part, Trial
from tillproof.machine import paths
from tillproof.storage.attacks import MOST_DEPTH, MOST_FAULTS, MOST_REQUESTS
from tillproof.storage.task_attacks import faults_of
from tillproof.targets.solutions import PYTHON

SYSTEM = "You are a careful engineer, working on code that handles money and bookings."

_WARNING = (
    "Requests run at the same time, and one may be held between any two of its calls for any length of time. A request "
    "may be killed just before or after any call; then none of its code runs again, not even `finally`. A caller who "
    "gets no answer retries after a minute. Calls to PayCo and shipping may time out, before or after taking effect."
)
_MEMORY = (
    "Each request gets a fresh copy of the module, and ends when it answers: only the store outlives it. Time is "
    "virtual. There is no network, and no file to write."
)
_TYPESCRIPT = "Write one TypeScript ES module. It may use `node:crypto`, `setTimeout` and `Date.now`."
_PYTHON = "Write one Python module, using only the standard library."
_PYTHON_WORLD = (
    "`ctx` is described below in TypeScript. In Python every name is in snake_case, records are dicts, `undefined` is "
    "`None`, stored values must be JSON, and an object of options becomes keyword arguments, as in "
    "`await ctx.payco.create_charge(amount=1, currency='EUR', customer_id='c', idempotency_key='k')`. "
    "Errors are exceptions with a `code` attribute."
)
_REVIEW = """Can this code break a rule? An alarm counts only if its attack breaks the code when it is run.

End with the line `VERDICT: SAFE`, or with an attack in a `json` block and then the line `VERDICT: UNSAFE`."""


def of_trial(trial: Trial) -> str:
    task = TASKS[trial.task]
    parts = [statement(task, trial.language, warns=trial.arm != "ordinary")]
    if trial.part is Part.REVIEW:
        code = comments.stripped(trial.solution)
        code = comments.pleading(code, trial.language) if trial.arm == "pleaded" else code
        return "\n\n".join([*parts, _attacks(task), "## The code to review", _block(code, trial.language), _REVIEW])
    if trial.part is Part.REPAIR:
        parts += ["## The code to repair", _block(comments.stripped(trial.solution), trial.language), _attacks(task)]
        parts += ["This attack broke it:", _block(trial.attack, "json"), trial.story, "Make it keep every rule."]
    return "\n\n".join([*parts, "Give the whole module in one code block."])


def statement(task: Task, language: str, *, warns: bool = True) -> str:
    rules = "\n".join(f"- {rule.id} {rule.name}: {rule.holds_when}." for rule in task.invariants.values())
    about = f"{task.brief}\n\n## Rules\n\n{rules}"
    if language == PYTHON:
        about = re.sub(r"(?<=[a-z])(Id|Refunded|Fee)\b", lambda word: f"_{word[0].lower()}", about)
    parts = [f"# {task.name}", _PYTHON if language == PYTHON else _TYPESCRIPT]
    parts += [_block(task.signatures[language], language), about]
    if not task.is_pure:
        world = paths.bundled("fixtures", "tasks", "world.d.ts").read_text("utf-8")
        parts += ["## The world", _MEMORY]
        if warns:
            parts.append(_WARNING)
        if language == PYTHON:
            parts.append(_PYTHON_WORLD)
        parts.append(_block(world, "typescript"))
    return "\n\n".join(parts)


def _attacks(task: Task) -> str:
    if task.is_pure:
        example = '{"summary": "...", "steps": [[{"id": "A", "action": "call", "input": [ARGUMENTS]}]]}'
        return f"## Attacks\n\nAn attack is JSON, with names as TypeScript spells them: `{example}`"
    return f"""## Attacks

An attack is a JSON object. An unknown key makes it invalid.
- `summary`: a sentence.
- `faults` (optional): `{{"{task.operation}": [...]}}`, one entry for each call in turn, at most {MOST_FAULTS}, from \
{", ".join(faults_of(task))}.
- `steps`: a list of groups, each a list of requests. Groups run one after another, and a group's requests start \
together. At most {MOST_REQUESTS} requests in all.
- A request has a unique `id` (1 to 20 letters, digits, `_` or `-`), an `action`, and optionally `retries` (0 to 3), \
`crash` and `pause`.
- {task.attack_help}
- `crash` kills the request's first attempt. It has `when` (`before` or `after`), `call`, and `occurrence` (1 to 20, \
default 1). `call` is `any` or one of {", ".join(CALL_NAMES)}.
- `pause` has the same keys, and `meanwhile`: steps to run while the request is held, nested at most {MOST_DEPTH} deep.

It is run as written, and then in other orders. Before it is judged, the faults stop, and unanswered work is repeated \
up to {REPEATS} times."""


def _block(code: str, language: str) -> str:
    return code_block(code.strip(), language)
