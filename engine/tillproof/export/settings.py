"""What the stand-in needs to know of a shop, drawn from its target file and from one of its runs."""

import re
import shlex
from dataclasses import asdict, replace
from typing import Any

from tillproof.core import ids
from tillproof.core.cases import FlowName, Verb
from tillproof.core.runs import Run
from tillproof.core.steps import Kind
from tillproof.core.validation import Table
from tillproof.export import bundle
from tillproof.export.plan import NotCovered
from tillproof.providers.registry import PROVIDERS
from tillproof.sandbox.interface import Runtime
from tillproof.standin.substitutes import jsonpath, lexbor
from tillproof.targets import schema, simulators, source
from tillproof.targets.schema import TargetFile

Json = dict[str, Any]

_OF_A_PURCHASE = (FlowName.CART, FlowName.BEGIN, FlowName.REVIEW, FlowName.PAY)
_SECONDS_TO_ANSWER, _SECONDS_TO_HANG = 300, 20
_SECONDS_FOR_WORKERS = 8
_SECONDS_FOR_A_DEAD_WORKER = 100
"""BullMQ takes a minute to find that a job's worker has died."""


def simulator_of(spec: TargetFile) -> str:
    function = PROVIDERS[spec.provider].simulator
    return f"{function.__module__}.{function.__name__}"


def of_target(spec: TargetFile, run: Run) -> Json:
    """The parts that may hold a secret."""
    shop, case = spec.shop, run.case
    php = shlex.join(["-t", shop.docroot or ".", *filter(None, [shop.router])])
    used = {*_OF_A_PURCHASE, *(flow.flow for flow in run.history.flows), *(action.verb for action in case.actions)}
    used |= {FlowName.REFUND} if Verb.SHOP_REFUND in used else set()
    for effect in spec.observe.effects:
        _require_readable(effect.order if effect.http else None, None)
    return {
        "setup": [*shop.migrate, *shop.setup],
        "start": shop.start or f"php -S 127.0.0.1:{{port}} {php}",
        "ready": shop.ready,
        "workers": list(shop.workers),
        "jobs": list(shop.jobs),
        "env": dict(shop.env),
        "values": spec.values_of(case.variant),
        "flows": {name: list(map(_request, flow)) if name in used else [] for name, flow in spec.flow}
        | {"never_returns": spec.flow.never_returns},
        "answers": _dumped(spec.answers),
        "webhook": spec.webhook and _dumped(spec.webhook),
        "observe": _dumped(spec.observe) | {"order_tables": _tables(spec.observe.orders)},
    }


def of_run(spec: TargetFile, run: Run, invariant: str, moves_clock: bool) -> Json:
    shop, steps = spec.shop, run.history.steps
    takes_a_port = not shop.start or "{port}" in " ".join([shop.start, *shop.env.values()])
    has_workers = shop.workers or any(step.actor.is_background and step.lasting for step in steps)
    loses_a_worker = spec.services.redis and any(step.fault and step.fault.is_crash for step in steps)
    for_workers = _SECONDS_FOR_A_DEAD_WORKER if loses_a_worker else _SECONDS_FOR_WORKERS
    measure = replace(run.history.rules.measure, variants=(), rivals=())
    return {
        "language": spec.adapter,
        "database": spec.services.database,
        "redis": spec.services.redis,
        "replicas": run.serving_replicas if takes_a_port else 1,
        "port": None if takes_a_port else shop.port,
        "trust_stores": source.trust_stores(Runtime.PHP) if spec.adapter == "php" else (),
        "moves_clock": moves_clock or any(action.is_long for action in run.case.actions),
        "hurries": not any(step.actor.is_lead_up and step.kind is Kind.REQUEST for step in steps),
        "seconds_to_answer": _SECONDS_TO_HANG if invariant == ids.NO_HANG else _SECONDS_TO_ANSWER,
        "seconds_for_workers": for_workers if has_workers else 0,
        "simulator": bundle.renamed(simulator_of(spec)),
        "provider": simulators.settings_of(spec),
        "measure": asdict(measure),
    }


def _dumped(table: Table) -> Json:
    return table.model_dump(mode="json", exclude_none=True)


def _request(request: schema.FlowRequest) -> Json:
    for save in request.save.values():
        _require_readable(save.json_path, save.css)
    given = {key: value for key, value in _dumped(request).items() if key != request.method.lower()}
    return {"method": request.method, "route": request.route, **given, "placeholders": request.placeholders}


def _require_readable(json_path: str | None, css: str | None) -> None:
    try:
        jsonpath.steps_of(json_path or "$")
        lexbor.tests_of(css or "")
    except (jsonpath.JSONPathError, ValueError):
        raise NotCovered(f"a test cannot read `{json_path or css}`. Write that with `regex`, or more simply") from None


def _tables(query: str) -> list[str]:
    return sorted(set(re.findall(r"""\b(?:from|join)\s+(?:\w+\.)?["`]?(\w+)""", query.lower())))
