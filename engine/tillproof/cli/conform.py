"""The command that checks a simulator's rules."""

from dataclasses import asdict
from typing import Annotated

import typer

from tillproof.cli import flags
from tillproof.cli.session import explaining, leave, stderr, stdout
from tillproof.commands import conform as conforming
from tillproof.core.verdicts import worst
from tillproof.errors import BadInput
from tillproof.providers.conformance.live import Access
from tillproof.providers.registry import NAMES
from tillproof.report import terminal
from tillproof.storage.files import FORMAT


def conform(
    provider: Annotated[str, typer.Argument(metavar="|".join(NAMES))],
    live: Annotated[bool, typer.Option("--live", help="Compare with the provider's sandbox, using your keys.")] = False,
    listen: Annotated[
        int | None, typer.Option(metavar="PORT", min=1, max=65535, help="Take the sandbox's webhooks on this port.")
    ] = None,
    api_url: Annotated[str | None, typer.Option(metavar="URL", help="A stand-in for the sandbox, on loopback.")] = None,
    wait: Annotated[str, typer.Option(metavar="TIME", help="How long to wait for an approval or a webhook.")] = "10m",
    as_json: flags.Json = False,
) -> None:
    """Check a provider against the simulator's rules."""
    with explaining(as_json):
        flags.require("The provider", provider, NAMES)
        if not live and (listen or api_url):
            raise BadInput("--listen and --api-url go with --live.")
        access = Access(api_url, listen, flags.seconds("--wait", wait)) if live else None
        rows = conforming.conform(provider, access, lambda text: stderr.print(terminal.plain(text), soft_wrap=True))
        verdict = worst(row.outcome for row in rows)
        if not as_json:
            terminal.show_conformance(stdout, provider, rows, verdict)
        checks = [asdict(row) | {"outcome": row.outcome} for row in rows]
        leave(
            {"format": FORMAT, "provider": provider, "live": live, "verdict": verdict, "checks": checks},
            verdict,
            as_json,
        )
