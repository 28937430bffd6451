import json
import shutil
import subprocess
import tomllib

import jsonschema
import pytest

from scripted_model import Said, serving
from support import COMMAND, DEMO, DEMOS, FIXTURES, ROOT, tillproof
from tillproof.commands import finish
from tillproof.drafting import draft, har, reach, settings, stack
from tillproof.drafting.survey import Survey
from tillproof.errors import MachineUnfit
from tillproof.machine import programs
from tillproof.redaction.redactor import Redactor
from tillproof.targets import load

PAYMENT, CART = "5O190127TN364715T", "0b1f6a52-7c1e-4c58-9d3a-2f4e8b6c1a90"


def bare(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "mÿ shop", ignore=shutil.ignore_patterns("tillproof.toml"))


def checks(ran):
    return {line["name"]: line["holds"] for line in ran.json["checks"]}


def entry(method, url, reply="", body=None, status=200, sent=(), heard=()):
    def headers(pairs):
        return [{"name": name, "value": value} for name, value in dict(pairs).items()]

    request = {"method": method, "url": url if "//" in url else f"https://shop.example{url}", "headers": headers(sent)}
    if body is not None:
        is_form = isinstance(body, str)
        kind = "application/x-www-form-urlencoded" if is_form else "application/json"
        request["postData"] = {"mimeType": kind, "text": body if is_form else json.dumps(body)}
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return {"request": request, "response": {"status": status, "headers": headers(heard), "content": {"text": text}}}


def recording(folder, *entries):
    (file := folder / "checkout.har").write_text(json.dumps({"log": {"entries": entries}}))
    return file


def drafted(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))
    ran = tillproof("init", folder, "--json")
    return load.unfinished(str(folder)).spec, ran.json


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_the_draft_says_how_to_start_each_demo_and_guesses_nothing_else(demo, tmp_path):
    folder = bare(demo, tmp_path)
    assert tillproof("init", folder).code == 0
    draft, right = load.unfinished(str(folder)), load.load(str(demo)).spec
    assert (draft.lacks, draft.spec.webhook) == (("flow", "observe"), None)
    spec = draft.spec
    assert (spec.adapter, spec.provider, spec.shop.env["DATABASE_URL"]) == (right.adapter, right.provider, "{db.url}")
    assert (spec.source, spec.shop.setup, spec.shop.docroot) == (right.source, right.shop.setup, right.shop.docroot)

    before = (folder / "tillproof.toml").read_text()
    assert tillproof("init", folder).code == 2
    assert (folder / "tillproof.toml").read_text() == before
    scanned = tillproof("scan", folder)
    assert (scanned.code, "tillproof record" in scanned.stderr) == (2, True)


def test_settings_are_found_where_the_environment_is_destructured(tmp_path):
    code = "const { PAYPAL_CLIENT_ID: id, REGION, DEBUG = 0 } = process.env;\napp.listen(1);"
    spec, told = drafted(tmp_path, {"app.js": code})
    assert spec.shop.env["PAYPAL_CLIENT_ID"] == "{paypal.client_id}"
    assert any("also reads REGION." in line for line in told["left"])


def test_an_unusual_name_is_a_marked_guess_and_no_secret_is_copied_from_an_example(tmp_path):
    code = "import django, stripe\nA = os.getenv('STRIPE_WH_SECRET')\nB = os.getenv('STRIPE_SECRET_KEY')"
    spec, _ = drafted(tmp_path, {"settings.py": code, ".env.example": "CURRENCY=eur\nMAIL_TOKEN=a-real-one\n"})
    assert (spec.shop.env["STRIPE_WH_SECRET"], spec.shop.env["CURRENCY"]) == ("{stripe.webhook_secret}", "eur")
    sure, _, guessed = (tmp_path / "tillproof.toml").read_text().partition("TODO: these values are guesses")
    assert ("STRIPE_SECRET_KEY" in sure, "STRIPE_WH_SECRET" in guessed, "a-real-one" in guessed) == (True, True, False)


def test_plain_sql_sets_a_shop_up_and_a_module_that_only_exports_does_not(tmp_path):
    sql = """CREATE DATABASE mine;\n\\c mine\nCREATE TABLE t (word text);\nALTER TABLE t OWNER TO postgres;"""
    files = {"db.sql": sql, "data/rows.sql": "INSERT INTO t VALUES ('a;b')", "initDb.js": "module.exports = () => {};"}
    server = "require('http').createServer((_, reply) => reply.end()).listen(3001); // stripe"
    spec, _ = drafted(tmp_path, files | {"server.js": server})
    assert (spec.shop.setup, spec.shop.port) == (("db.sql", "data/rows.sql"), 3001)
    ran = tillproof("doctor", tmp_path, "--json")
    assert (ran.code, checks(ran)["starts"], checks(ran)["reaches the provider"]) == (1, True, False)
    assert "tillproof record" in ran.json["checks"][1]["detail"]

    (tmp_path / "data" / "rows.sql").write_text("INSERT INTO t VALUES (1, 2)")
    failed = tillproof("doctor", tmp_path, "--json").json["checks"]
    assert "data/rows.sql: INSERT has more expressions" in failed[0]["detail"]
    assert failed[-1]["holds"] is None


@pytest.mark.parametrize(
    ("files", "database", "url"),
    [
        ({"index.php": "<?php new mysqli(getenv('MYSQL_HOST')); getenv('DATABASE_URL');"}, "mariadb", "{db.url}"),
        (
            {"requirements.txt": "SQLAlchemy\nPyMySQL", "app.py": "os.environ['DATABASE_URL']"},
            "mariadb",
            "mysql+pymysql:",
        ),
        ({"requirements.txt": "psycopg\nPyMySQL", "app.py": "os.environ['DATABASE_URL']"}, "postgres", "{db.url}"),
    ],
)
def test_a_shop_that_knows_only_mysql_is_drafted_on_mariadb(tmp_path, files, database, url):
    spec, _ = drafted(tmp_path, files)
    assert (spec.services.database, spec.shop.env["DATABASE_URL"].startswith(url)) == (database, True)


def test_payment_code_in_a_package_counts_as_the_shops_own(tmp_path):
    needs = "Django==5.2\nshop-core==1.3.0\nshop-core-paypal==0.1.6\npaypalrestsdk==1.13.3\n"
    spec, _ = drafted(tmp_path, {"requirements.txt": needs, "wsgi.py": "import django\nget_wsgi_application()"})
    assert spec.source.pypi == ("shop-core==1.3.0", "shop-core-paypal==0.1.6")


def test_what_is_out_of_reach_is_said_and_a_script_that_asks_questions_is_not_run(tmp_path):
    scripts = {"db:setup": "tsx db/setup.ts", "db:seed": "tsx db/seed.ts", "db:migrate": "drizzle-kit migrate"}
    needs = dict.fromkeys(("next", "mongoose", "@clerk/nextjs", "stripe", "drizzle-kit"), "15")
    files = {
        "package.json": {"scripts": scripts, "dependencies": needs},
        "db/setup.ts": "import readline from 'node:readline';\nmain();",
        "db/seed.ts": "seed();",
        "pay.ts": "fetch('https://api-m.paypal.com/v1/billing/subscriptions');",
    }
    spec, told = drafted(tmp_path, files)
    assert spec.shop.setup == ("node_modules/.bin/drizzle-kit push --force", "node_modules/.bin/tsx db/seed.ts")
    for sentence, word in zip(told["out_of_reach"], ("subscriptions", "MongoDB", "Clerk"), strict=True):
        assert word in sentence


def test_the_prices_of_a_subscription_are_declared_as_guesses(tmp_path):
    code = """stripe.checkout.sessions.create({ mode: 'subscription', price_data: process.env.PRICE_CENTS });
        const plans = [process.env.STRIPE_PRICE_YEARLY, 'price_1PqRsTuVwXyZ0123456789ab'];"""
    spec, told = drafted(tmp_path, {"package.json": {"dependencies": {"stripe": "22", "pg": "8"}}, "pay.js": code})
    assert told["out_of_reach"] == []
    assert {name: price.interval for name, price in spec.stripe.prices.items()} == {
        spec.shop.env["STRIPE_PRICE_YEARLY"]: "year",
        "price_1PqRsTuVwXyZ0123456789ab": "month",
    }


def test_a_har_file_gives_flows_with_which_record_needs_nobody(tmp_path):
    file = recording(
        tmp_path,
        entry("GET", "/app.js", "ignored"),
        entry("POST", "/api/carts", {"id": CART}, {"sku": "tide-tables", "email": "me@example.com"}),
        entry("POST", f"/api/carts/{CART}/paypal", {"paypalOrderId": PAYMENT}),
        entry("POST", "https://www.sandbox.paypal.com/graphql", {"token": PAYMENT}, {}),
        entry("POST", "/api/checkout/complete", {"status": "PAID"}, {"paypalOrderId": PAYMENT}),
    )
    folder = bare(FIXTURES / "demo-python", tmp_path)
    assert tillproof("init", folder, "--har", file).code == 0
    assert tillproof("record", folder, "--json").json["written"] == ["webhook", "answers", "observe", "observe.effects"]
    ran = tillproof("doctor", folder, "--json")
    assert (ran.code, set(checks(ran).values())) == (0, {True}), ran.stdout
    assert "[[flow.pay]]" in tillproof("init", folder, "--har", file).stdout


def test_tokens_are_carried_from_pages_and_cookies_and_passwords_are_not(tmp_path):
    page = '<form><input type="hidden" name="_csrf" value="token-in-the-page"></form>'
    file = recording(
        tmp_path,
        entry("GET", "/about", "nothing"),
        entry("GET", "/shop", heard={"Location": "/shop/", "Set-Cookie": "xsrf=token-in-a-cookie; Path=/"}, status=302),
        entry("GET", "/shop/", page),
        entry("POST", "/cart", {"cart": {"id": 7}}, "_csrf=token-in-the-page&count=7&password=hunter22"),
        entry(
            "POST",
            "/cart/7/pay",
            sent={"X-XSRF-Token": "token-in-a-cookie"},
            heard={"Location": f"https://www.paypal.com/checkoutnow?token={PAYMENT}"},
        ),
        entry("GET", f"/return?token={PAYMENT}"),
    )
    saves = {"xsrf": {"cookie": "xsrf"}, "csrf": {"css": 'input[name="_csrf"]', "attr": "value"}}
    form = {"_csrf": "{csrf}", "count": "7", "password": "CHANGE-ME"}
    assert har.flows(file) == {
        "cart": [{"get": "/shop", "save": saves}, {"post": "/cart", "form": form, "save": {"id": "$.cart.id"}}],
        "begin": [{"post": "/cart/{id}/pay", "headers": {"X-XSRF-Token": "{xsrf}"}}],
    }


def test_a_model_that_gives_a_redacted_line_back_does_not_lose_its_value():
    draft = 'name = "a"\nADMIN_TOKEN = "made-up-value"\n'
    reply = 'name = "b"\nADMIN_TOKEN = "[REDACTED]"\n'
    assert finish._restored(reply, draft, Redactor()) == draft.replace('"a"', '"b"')


def test_a_model_finishes_the_draft_and_cannot_move_the_source(monkeypatch, tmp_path):
    """The replies are scripted."""
    folder = bare(DEMO, tmp_path)
    whole = (DEMO / "tillproof.toml").read_text().replace('path = "shop"', 'path = "/etc"')
    with serving(monkeypatch, Said("```toml\nformat = 1\n```"), Said(f"```toml\n{whole}```")) as requests:
        ran = tillproof("init", folder, "--model", "scripted", "--json")
    assert (ran.code, ran.json["left"], load.load(str(folder)).spec.source.path) == (0, [], "shop")
    assert "reaches the provider" in requests[0]["messages"][0]["content"]
    assert "was refused" in requests[1]["messages"][0]["content"]


def test_a_git_url_is_cloned_and_a_known_shop_gets_its_recipe(tmp_path):
    (origin := tmp_path / "far" / "salesman").mkdir(parents=True)
    (origin / "pyproject.toml").write_text('[project]\nname = "django-salesman"\n')
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m first"):
        subprocess.run(["git", *command.split()], cwd=origin, check=True, capture_output=True)
    subprocess.run([*COMMAND, "init", origin.as_uri()], cwd=tmp_path, check=True, capture_output=True)
    spec, recipe = load.load(str(tmp_path / "salesman")).spec, load.load("salesman").spec
    assert (spec.flow, spec.source.path, spec.source.pypi) == (recipe.flow, ".", ())
    assert spec.shop.install[-1].startswith("pip install -e ./. django-salesman-paypal")
    assert (tmp_path / "salesman" / "tillproof-store" / "requirements.txt").is_file()


@pytest.mark.parametrize("needs", ["redis", "celery[redis]==5.7.0"])
def test_a_shop_that_uses_redis_is_drafted_with_it(needs, tmp_path):
    code = "import os\nos.environ['REDIS_URL']\nos.getenv('CELERY_BROKER_URL', 'redis://cache')\n"
    text = draft.text(Survey(tmp_path, {"requirements.txt": needs, "config.py": code}), None)
    drafted = tomllib.loads(text)
    assert drafted["services"] == {"redis": True}
    assert [drafted["shop"]["env"][name] for name in ("REDIS_URL", "CELERY_BROKER_URL")] == ["{redis.url}"] * 2
    assert ("`workers`" in text, "sandbox lacks" in text) == ("celery" in needs, False)


def test_doctor_names_a_service_that_the_sandbox_lacks(lab):
    lab.edit('start = "', "start = \"node -e 'require(`net`).connect(6379)' && ")
    ran = tillproof("doctor", lab.folder, "--json")
    assert (ran.code, checks(ran)["starts"]) == (1, False)
    assert "Redis" in ran.json["checks"][-1]["detail"]


def test_doctor_checks_the_machine_and_targets_lists_the_bundled_ones():
    assert checks(tillproof("doctor", "--json"))["a sandbox starts"] is True
    assert [one["name"] for one in tillproof("targets", "--json").json["targets"]] == load.bundled_names()


def test_setup_leaves_no_program_missing():
    ran = tillproof("setup")
    assert (ran.code, "Every program that tillproof needs is installed." in ran.stderr) == (0, True), ran.stderr
    assert programs.find(programs.PHPUNIT)


@pytest.mark.parametrize(
    ("program", "remedy"),
    [(programs.PHPUNIT, "tillproof setup"), (programs.DEBOOTSTRAP, "sudo apt-get install debootstrap")],
)
def test_a_missing_program_names_the_command_that_installs_it(program, remedy, monkeypatch):
    monkeypatch.delenv("TILLPROOF_INSTALLS", raising=False)
    monkeypatch.setattr(programs, "find", lambda _: None)
    programs.need.cache_clear()
    with pytest.raises(MachineUnfit, match=f"Run `{remedy}`"):
        programs.need(program)


def test_the_published_schema_takes_every_bundled_target_and_no_unknown_key():
    schema = json.loads((ROOT / "docs" / "tillproof.schema.json").read_text())
    assert schema == tillproof("targets", "--schema").json
    for file in FIXTURES.glob("*/tillproof.toml"):
        jsonschema.validate(document := tomllib.loads(file.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"adaptor": "node"}, schema)


@pytest.mark.parametrize(
    ("version", "page", "endings"),
    [
        ("15.4.1", "const all = await products();", ["compile", "generate-env"]),
        ("^14.2.5", "const all = await products();", ["compile"]),
        ("15.4.1", "export const dynamic = 'force-dynamic';\nawait products();", ["build"]),
        ("13.1.0", "const all = await products();", ["build"]),
    ],
)
def test_a_page_that_would_need_the_database_is_not_rendered_by_the_build(version, page, endings, tmp_path):
    manifest = json.dumps({"dependencies": {"next": version, "tsx": "4"}})
    texts = {"package.json": manifest, "src/app/page.tsx": page, "src/db/seed.ts": "main();"}
    shop = stack.of(Survey(tmp_path, texts)).shop
    assert [command.split()[-1] for command in shop["build"]] == endings
    assert shop["setup"] == ["node_modules/.bin/tsx src/db/seed.ts"]


@pytest.mark.parametrize(("version", "is_too_old"), [("10.0.9", True), ("^15.1", False), ("latest", False)])
def test_a_next_that_is_too_old_is_said_to_be(version, is_too_old, tmp_path):
    manifest = json.dumps({"dependencies": {"next": version}})
    assert bool(reach.beyond(Survey(tmp_path, {"package.json": manifest, "a.js": ""}))) == is_too_old


def test_a_connection_and_a_key_for_one_currency_are_known_by_their_names(tmp_path):
    code = "process.env.POSTGRES_CONNECTION; process.env.STRIPE_SECRET_KEY_USD;"
    found = settings.of(Survey(tmp_path, {"a.js": code}), "stripe")
    assert found.sure | found.guessed == {
        "POSTGRES_CONNECTION": "{db.url}",
        "STRIPE_SECRET_KEY_USD": "{stripe.secret_key}",
    }


def test_an_example_gives_lifetimes_and_the_shops_own_pages_but_no_address_elsewhere(tmp_path):
    example = "TOKEN_TTL=30\nDONE_PAGE=http://localhost:3000/done?id={ID}\nALERTS=https://hooks.example/T0/private\n"
    texts = {"a.js": "process.env.JWT_EXPIRES_IN; process.env.NEXT_PUBLIC_ROOT_URL;", ".env.example": example}
    assert settings.of(Survey(tmp_path, texts), "stripe").guessed == {
        "DONE_PAGE": "{shop.url}/done?id={{ID}}",
        "JWT_EXPIRES_IN": "30d",
        "NEXT_PUBLIC_ROOT_URL": "{shop.url}",
        "TOKEN_TTL": "30",
    }


def test_bun_installs_and_seeds_but_is_said_not_to_serve(tmp_path):
    (tmp_path / "bun.lock").touch()
    manifest = json.dumps({"scripts": {"seed": "bun run seed.ts", "start": "bun server.ts"}})
    survey = Survey(tmp_path, {"package.json": manifest, "server.ts": ""})
    shop = stack.of(survey).shop
    assert (shop["install"], shop["setup"]) == (["bun install --frozen-lockfile"], ["bun run seed"])
    assert "started with Bun" in reach.beyond(survey)[0]


@pytest.mark.parametrize(
    ("dev", "program"), [("tsx watch", "tsx"), ("ts-node-dev --respawn", "ts-node --transpile-only")]
)
def test_a_server_in_typescript_is_started_without_its_watcher_and_on_its_own_port(dev, program, tmp_path):
    manifest = json.dumps({"scripts": {"dev": f"{dev} src/server.ts"}})
    texts = {"package.json": manifest, "src/server.ts": "const port = 3001 ;\napp.listen(port, ready);"}
    shop = stack.of(Survey(tmp_path, texts)).shop
    assert (shop["start"], shop["port"]) == (f"node_modules/.bin/{program} src/server.ts", 3001)
    texts["src/server.ts"] = "const port = process.env.PORT || 3001;\napp.listen(port);"
    assert "port" not in stack.of(Survey(tmp_path, texts)).shop


@pytest.mark.parametrize(
    ("needs", "code", "scheme", "added"),
    [
        ("SQLAlchemy>=2\npsycopg2-binary", "", "postgresql+psycopg2", []),
        ("sqlalchemy[asyncio]\nasyncpg\npsycopg[binary]", "create_async_engine(url)", "postgresql+asyncpg", []),
        ("Flask-SQLAlchemy", "", "postgresql+psycopg2", ["pip install psycopg2-binary"]),
        ("SQLAlchemy\npsycopg2", "psycopg2.connect(url)", "{db.url}", []),
    ],
)
def test_sqlalchemy_is_told_its_driver_and_pydantics_fields_are_settings(needs, code, scheme, added, tmp_path):
    fields = "class Settings(BaseSettings):\n    database_url: str\n\n    REDIS_URL: str = 'redis://cache'\n"
    survey = Survey(tmp_path, {"requirements.txt": needs, "config.py": fields + code})
    found = settings.of(survey, "stripe")
    assert (found.sure["DATABASE_URL"].partition("://")[0], found.guessed) == (scheme, {"REDIS_URL": ""})
    assert stack.of(survey).shop.get("install", []) == added


def test_flask_migrates_only_if_it_has_a_migration(tmp_path):
    texts = {"app.py": "app = Flask(__name__)", "migrations/env.py": ""}
    assert "setup" not in stack.of(Survey(tmp_path, texts)).shop
    texts["migrations/versions/1.py"] = "down_revision = None"
    assert stack.of(Survey(tmp_path, texts)).shop["setup"] == ["flask --app app:app db upgrade"]


def test_a_login_library_gets_the_settings_that_it_reads_itself(tmp_path):
    texts = {"package.json": json.dumps({"dependencies": {"better-auth": "1"}}), "a.js": ""}
    assert list(settings.of(Survey(tmp_path, texts), "stripe").guessed) == ["BETTER_AUTH_SECRET", "BETTER_AUTH_URL"]


def test_a_frameworks_own_command_that_seeds_is_run(tmp_path):
    django = {"manage.py": "", "wsgi.py": "get_wsgi_application()", "store/management/commands/seed_products.py": ""}
    flask = {"app.py": "app = Flask(__name__)\n@app.cli.command('seed-drops')\n@app.cli.command('wipe')"}
    assert stack.of(Survey(tmp_path, django)).shop["setup"][1:] == ["python manage.py seed_products"]
    assert stack.of(Survey(tmp_path, flask)).shop["setup"] == ["flask --app app:app seed-drops"]


def test_django_may_be_in_a_folder_under_requirements_that_powershell_wrote(tmp_path):
    (tmp_path / "requirements.txt").write_text("Django==5.2\r\npsycopg2\r\ngunicorn\r\n", "utf-16")
    spec, _ = drafted(tmp_path, {"web/manage.py": "", "web/shop/wsgi.py": "import django\nget_wsgi_application()"})
    assert (spec.shop.install, spec.shop.setup) == (
        ("pip install -r requirements.txt",),
        ("python web/manage.py migrate",),
    )
    assert spec.shop.start.endswith(" --chdir web shop.wsgi")
