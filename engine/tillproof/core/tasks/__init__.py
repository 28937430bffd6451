"""The evaluation's tasks. Each module holds all of one: what a model is told, its cases, and what judges it."""

from tillproof.core.tasks import checkout, seats, signature, split, wallet, webhook
from tillproof.core.tasks.task import Task

TASKS: dict[str, Task] = {
    module.TASK.name: module.TASK for module in (checkout, webhook, wallet, split, signature, seats)
}
