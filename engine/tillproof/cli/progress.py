"""Where log events go: to the output folder as JSON lines, and to stderr as progress."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import structlog
from rich.console import Console
from structlog.typing import EventDict, WrappedLogger

from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.report.terminal import plain
from tillproof.storage.folder import Folder


@contextmanager
def reporting(console: Console, folder: Folder, redactor: Redactor, *, verbose: bool) -> Iterator[None]:
    with ExitStack() as stack:
        lines = stack.enter_context(folder.logging())
        status = stack.enter_context(console.status("Preparing")) if console.is_terminal and not verbose else None
        render = structlog.dev.ConsoleRenderer(colors=False)
        said: set[str] = set()

        def show(logger: WrappedLogger, method: str, event: EventDict) -> NoReturn:
            event = records.redacted(json.loads(json.dumps(event, default=str)), redactor)
            try:
                lines.write(json.dumps(event).encode() + b"\n")
            except OSError as error:
                raise folder.unwritable(error) from None
            if verbose:
                console.print(plain(render(logger, method, event)), soft_wrap=True)
            elif event["event"] == "phase":
                said.clear()
                console.print(plain(f"Searching {event['name']}", "bold"))
            elif event["event"] == "finding":
                console.print(plain(f"Found {event['id']}: {event['summary']}", "bold"), soft_wrap=True)
            elif event["event"] == "notice":
                console.print(plain(event["text"]), soft_wrap=True)
            elif event["event"] == "progress":
                counter = f"[{event['done'] + 1}/{event['total']}] " if "total" in event else ""
                # A log file gets a line for each tenth of the runs.
                key = f"{event.get('stage')} {event['done'] * 10 // event['total']}" if counter else event["doing"]
                if status:
                    status.update(plain(counter + event["doing"]))
                if key not in said and (not status or event["doing"].startswith("Installing")):
                    console.print(plain(counter + event["doing"], "dim"), soft_wrap=True)
                said.add(key)
            raise structlog.DropEvent

        structlog.configure([structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), show])
        stack.callback(structlog.reset_defaults)
        yield
