"""What a harness needs to know of a shop, drawn from its target file."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from psycopg import sql
from pymysql.converters import escape_string

from tillproof.export.plan import NotCovered, Plan
from tillproof.services.mariadb import catalog
from tillproof.targets import schema
from tillproof.targets.schema import TargetFile

Json = dict[str, Any]

_EVENTS = {
    "paypal": (
        "CHECKOUT.ORDER.APPROVED",
        *(f"PAYMENT.CAPTURE.{name}" for name in ("COMPLETED", "PENDING", "DENIED", "DECLINED")),
    ),
    "stripe": (
        *(f"payment_intent.{name}" for name in ("succeeded", "processing", "payment_failed")),
        *(f"checkout.session.{name}" for name in ("completed", "async_payment_succeeded", "async_payment_failed")),
    ),
}
_RECORDS = "CREATE TABLE payment_test_effects (name text)"
_NOTE = (
    "CREATE FUNCTION payment_test_note() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ "
    "DECLARE counts boolean; BEGIN "
    "EXECUTE format('SELECT %s FROM (SELECT ($1).*) AS %I', TG_ARGV[1], TG_TABLE_NAME) INTO counts USING NEW; "
    "IF counts THEN INSERT INTO payment_test_effects VALUES (TG_ARGV[0]); END IF; RETURN NULL; END $$"
)
_LOADING = {
    # Without the lines that would take the client to another database.
    "postgres": r"grep -hv '^\\c' {} | psql -q {{db.url}}",
    "mariadb": "grep -hviE '^(use|create database) ' {} | "
    "MYSQL_PWD={{db.password}} mariadb --skip-ssl -h {{db.host}} -P {{db.port}} -u {{db.user}} {{db.name}}",
}


def of_target(spec: TargetFile, plan: Plan, replicas: int) -> Json:
    shop, effects, database = spec.shop, spec.observe.effects, spec.services.database
    triggers = _mariadb_triggers if database == "mariadb" else _postgres_triggers
    if spec.model_dump()["stripe"]["confirmed_by"] == "shop" or spec.sends_method:
        raise NotCovered("the stub does not let a shop confirm a payment itself")
    if spec.observe.reference:
        raise NotCovered("its orders name no payment, but a reference that the stub does not keep")
    if spec.webhook and spec.webhook.headers:
        raise NotCovered("its webhook needs headers, which a test does not send")
    if spec.flow.never_returns:
        raise NotCovered("a test's buyer always follows the return URL, and this target has `pay = []`")
    php = shlex.join(["-t", shop.docroot or ".", *filter(None, [shop.router])])
    used = {"cart", "begin", "review", "pay", *re.findall(r"\w+", repr(plan.steps))}
    watched = [effect for effect in effects if effect.name == plan.effect]
    return {
        "setup": [_command(entry, database) for entry in (*shop.migrate, *shop.setup)],
        "start": shop.start or f"php -S 127.0.0.1:{{port}} {php}",
        "jobs": list(shop.jobs),
        # One `php -S` serves one request at a time.
        "replicas": 2 if plan.has_race and (replicas > 1 or spec.adapter == "php") else 1,
        "env": dict(shop.env),
        "flows": {name: list(map(_request, flow)) for name, flow in spec.flow if flow and name in used},
        "paidAnswers": [reply.model_dump(exclude_none=True) for reply in spec.answers.paid],
        "notPaidAnswers": [reply.model_dump(exclude_none=True) for reply in spec.answers.not_paid],
        "webhook": spec.webhook.path if spec.webhook else "",
        "events": list(filter(spec.is_sent, _EVENTS[spec.provider])),
        "hosts": {effect.http.host: [effect.http.status, effect.http.reply] for effect in effects if effect.http},
        "orders": " ".join(re.sub(r"--.*", "", spec.observe.orders).split()),
        "paid": list(spec.observe.paid),
        "watch": [_RECORDS, *(statement for effect in watched for statement in triggers(effect))],
        "sends": {e.name: e.http.host if e.http else e.mail.subject or "Subject" for e in watched if e.http or e.mail},  # type: ignore[union-attr]
    }


def _command(entry: str, database: str) -> str:
    return _LOADING[database].format(entry) if schema.SQL_FILES.fullmatch(entry) else entry


def _request(request: schema.FlowRequest) -> Json:
    if request.action:
        raise NotCovered(f"a test cannot call the server action `{request.action}`, whose id changes with each build")
    if request.when or request.unless:
        raise NotCovered("its target's flows use `when` or `unless`")
    saves = {name: _place(save) for name, save in request.save.items()}
    parts = {"json": request.json_body, "form": request.form, "headers": request.headers or None, "save": saves or None}
    given = {key: value for key, value in parts.items() if value is not None}
    return {"method": request.method, "path": request.route, **given, **({} if request.follow else {"follow": False})}


def _place(save: schema.Save) -> Json:
    if save.json_path and re.fullmatch(r"\$(\.\w+|\[\d+\])*", save.json_path):
        return {"json": [int(key) if key.isdigit() else key for key in re.findall(r"\w+", save.json_path)]}
    if (field := re.fullmatch(r"""input\[name=["']?([\w-]+)["']?\]""", save.css or "")) and save.attr == "value":
        return {"regex": f'name="{field[1]}"[^>]*value="([^"]*)"'}
    if save.json_path or save.css:
        raise NotCovered(f"a test cannot save `{save.json_path or save.css}` from a reply")
    return {"regex": save.regex.pattern} if save.regex else save.model_dump(exclude_none=True)


def _postgres_triggers(effect: schema.Effect) -> Iterator[str]:
    """By a trigger, since a shop may delete the row again."""
    if effect.table is None:
        return
    table = effect.table if '"' in effect.table else sql.Identifier(*effect.table.split(".")).as_string()
    firing = f"INSERT ON {table} FOR EACH ROW"
    if effect.column:
        column = sql.Identifier(effect.column).as_string()
        firing = f"UPDATE ON {table} FOR EACH ROW WHEN (NEW.{column} <> OLD.{column})"
    name, where = (sql.Literal(text).as_string() for text in (effect.name, effect.where))
    yield _NOTE
    yield f"CREATE TRIGGER payment_test AFTER {firing} EXECUTE FUNCTION payment_test_note({name}, {where})"


def _mariadb_triggers(effect: schema.Effect) -> Iterator[str]:
    if effect.table is None:
        return
    if effect.where != "true":
        raise NotCovered(f"on MariaDB, a test cannot count only those rows of `{effect.name}` that its `where` picks")
    table, column = (catalog.quoted(name.strip("`")) for name in (effect.table, effect.column or ""))
    noting = f"INSERT INTO payment_test_effects SELECT '{escape_string(effect.name)}'"
    if effect.column:
        noting += f" FROM dual WHERE NEW.{column} <> OLD.{column}"
    event = "UPDATE" if effect.column else "INSERT"
    yield f"CREATE TRIGGER payment_test AFTER {event} ON {table} FOR EACH ROW {noting}"
