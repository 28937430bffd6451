"""Flags that several commands share."""

import math
import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

import typer

from tillproof.core.wording import printable
from tillproof.errors import BadInput
from tillproof.machine import capacity
from tillproof.models import spending
from tillproof.models.client import Model
from tillproof.sandbox import choice
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scenarios.catalogue import SCENARIOS

Target = Annotated[
    str, typer.Argument(metavar="TARGET", help="A folder with a tillproof.toml, such a file, or a bundled name.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go. Default: a new folder in the cache.")]
Depth = Annotated[str, typer.Option(metavar="quick|standard|deep", help="How far to search.")]
Scenarios = Annotated[
    list[str] | None, typer.Option("--scenario", metavar="NAME", help="Only this scenario. May be repeated.")
]
Seeds = Annotated[int, typer.Option(metavar="N", min=1, help="How many seeds pick the ids, buyers and order.")]
DemoSeeds = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="How many seeds. Default: 3 for the matrix, and 1 for the rest.")
]
Budget = Annotated[str | None, typer.Option(metavar="TIME", help="Stop searching after this long: 90s, 10m, 1h.")]
Sandbox = Annotated[str, typer.Option(metavar="auto|bwrap|docker", help="What holds the shop.")]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=64, help="Runs at once. Default: as cores and memory allow; 1 at `quick`."),
]
First = Annotated[bool, typer.Option("--first", help="Stop at the first finding.")]
Resume = Annotated[bool, typer.Option("--resume", help="Carry on the search in --out, and play no run of it again.")]
Exhaustive = Annotated[bool, typer.Option("--exhaustive", help="Preempt and strike at every step. It is much slower.")]
Fixes = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="Claim only these findings. A glob; may be repeated.")
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Another server of the Messages API, such as OpenRouter.")
]
Price = Annotated[
    str | None, typer.Option(metavar="IN,OUT", help="The model's price, in dollars for a million tokens.")
]
MaxCost = Annotated[float | None, typer.Option(metavar="DOLLARS", min=0, help="Stop before spending more. Default: 5.")]
MaxTokens = Annotated[int, typer.Option(metavar="N", min=1, help="The longest that one reply may be.")]
MaxTime = Annotated[str | None, typer.Option(metavar="TIME", help="Cut a reply off after this long: 90s, 10m.")]
Tests = Annotated[
    bool, typer.Option(help="Once the fix is PROVEN, run the regression test of each cause that it mends.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Print every log event to stderr.")]

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def options(
    depth: str, scenarios: list[str] | None, seeds: int, budget: str | None, sandbox: str, jobs: int | None = 1
) -> Options:
    require("--depth", depth, tuple(DEPTHS))
    for name in scenarios or ():
        require("--scenario", name, tuple(SCENARIOS))
    # Each job builds a shop of its own, which a short search does not repay.
    jobs = jobs or (1 if depth == "quick" else capacity.shops_at_once())
    chosen = tuple(name for name in SCENARIOS if not scenarios or name in scenarios)
    limit = None if budget is None else seconds("--budget", budget)
    return Options(depth, seeds, chosen, limit, sandbox=backend(sandbox), jobs=jobs)


def out_for(out: Path | None, resume: bool) -> Path | None:
    if resume and out is None:
        raise BadInput("--resume needs --out, the folder of the search that was stopped.")
    return out


def model(name: str, base_url: str | None, price: str | None, max_cost: float | None) -> Model:
    given = re.fullmatch(r"\$?(\d+(?:\.\d+)?) *[,/] *\$?(\d+(?:\.\d+)?)", (price or "").strip())
    if price is not None and not given:
        raise BadInput(
            f"--price {price} is not two numbers. Write it as 4,20: dollars for a million tokens in, and out."
        )
    known = spending.Price(float(given[1]), float(given[2])) if given else spending.price_of(name)
    if known is None and max_cost is not None:
        raise BadInput(f"--max-cost needs the price of {name}. Give that as --price IN,OUT.")
    if known is None:
        high = spending.ASSUMED
        told = f"The price of {name} is unknown, so the cap counts it as --price {high.input:g},{high.output:g}."
        print(printable(f"{told} Give the true one."), file=sys.stderr)
    return Model(name, base_url, known)


def limited(chosen: Model, max_tokens: int, max_time: str | None) -> Model:
    return replace(chosen, max_tokens=max_tokens, max_seconds=seconds("--max-time", max_time) if max_time else None)


def cap(max_cost: float | None) -> float:
    if max_cost is not None and not math.isfinite(max_cost):
        raise BadInput(f"--max-cost {max_cost} is no cap. Give a number of dollars.")
    return spending.DEFAULT_CAP if max_cost is None else max_cost


def backend(sandbox: str) -> str:
    require("--sandbox", sandbox, choice.NAMES)
    return sandbox


def require(flag: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(value, allowed, n=1))
        raise BadInput(f"{flag} {value} is not available. Choose from: {', '.join(allowed)}.{hint}")


def seconds(flag: str, given: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([smh]?)", given.strip().lower())
    if not found or not float(found[1]):
        raise BadInput(f"{flag} {given} is not a length of time. Write it as 90s, 10m or 1h.")
    return float(found[1]) * _SECONDS[found[2]]
