"""What is taken out of texts, records and patches, and what is left as it is. Every secret here is made up."""

import json
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from histories import Tale
from support import ROOT, Lab, tillproof
from tillproof.commands.batches import payload
from tillproof.core import divergence
from tillproof.core.actors import Actor
from tillproof.core.schedules import Point
from tillproof.core.steps import Kind, Step
from tillproof.errors import BadInput
from tillproof.export import languages
from tillproof.providers.registry import DIALECTS
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.storage import archive, origins
from tillproof.storage.archive import Origin
from tillproof.targets import load, patches, secrets, source

STORED = ROOT / "tests" / "formats" / "1"
SECRET = "made-up-for-a-test"
OPAQUE = "m4d3upv4lu3"
KEY = "sk_live_" + "MadeUp00" * 3


@pytest.mark.parametrize(
    "code",
    [
        "auth: { user: 'shop', pass: '@' }",
        "const HMAC_KEY = '@';",
        "const signingKey: string = `@`;",
        "const x = process.env.X || '@';",
        "process.env['COURIER'] ?? \"@\"",
        "os.environ.get('COURIER', '@')",
        "getenv('COURIER') ?: '@'",
        "env('COURIER', '@')",
        "define('DB_PASS', '@');",
        "define( 'AUTH_SALT',     '@' );",
        "'password'  => '@',",
        "$config['db']['pwd']\t=\t'@';",
        "const password =\n    '@';",
        "apiKey: // the live one\n  '@',",
        "SECRET_KEY = (\n    '@'\n    '@'\n)",
        'SECRET_KEY = """\n@\n"""',
        "$secret = <<<TEXT\n@\nTEXT;",
        "const secret = '@' +\n '@';",
        "const macKey = 1, hmac = Buffer.from('@');",
        "if (request.headers['x-token'] !== '@') return;",
        "if ('@' === adminPassword) return;",
        "client.setApiKey('@')",
        "crypto.createHmac('sha256', '@')",
        "jwt.sign({ id: id() }, '@', { expiresIn: 60 })",
        "new PDO($dsn, 'shop', '@')",
        "smtp.login('shop', '@')",
        "connect('redis://:@" + "\x40cache:6379')",
    ],
)
def test_a_secret_in_source_is_taken_out_however_it_is_laid_out(code):
    before, after = (
        code.replace("'redis://:@@", "'redis://:@\0").replace("@", value) for value in (SECRET, "[REDACTED]")
    )
    assert Redactor().code(before.replace("\0", "@")) == after.replace("\0", "@")


@pytest.mark.parametrize(
    "key",
    [KEY, "sq0csp-" + "madeup0" * 6 + "0", "123456789:" + "madeup0" * 5, "0" * 32 + "-us12", "gldt-" + "madeup0" * 3],
)
def test_the_scanner_knows_issuers_formats_and_asks_no_issuer(key, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *call: attempts.append(call))
    assert (Redactor().name(f"sent {key} there"), attempts) == ("sent [REDACTED] there", [])


@pytest.mark.parametrize(
    "code",
    [
        "const port = process.env.PORT || '3000', api = process.env.API ?? 'https://api-m.paypal.com';",
        "const token = request.get('x-token'), password = process.env['DB_PASSWORD'];",
        "headers: { 'Idempotency-Key': `order-${id}`, Authorization: `Bearer ${token}` }",
        "fields = ['password', 'username']; key = 'order_id'; passed = 'nearly'; bypass = 'always'",
        "const tokenUrl = '/v1/oauth2/token', author = 'somebody';",
        'CONSTRAINT "A" FOREIGN KEY ("order_id")',
        'def login() -> Token:\n    """Asks for one."""',
        "const stub = '-----BEGIN PRIVATE KEY-----\\n-----END PRIVATE KEY-----'; charge(order, amount);",
        "fetch(url, { credentials: 'same-origin' })",
    ],
)
def test_code_that_only_handles_secrets_is_left(code):
    assert Redactor().code(code) == code


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "production.env",
        ".envrc",
        "config/.env.local",
        ".env-live",
        "env.production",
        "secrets/mail",
        ".dev.vars",
    ],
)
def test_a_secret_file_is_kept_from_install_and_its_values_from_logs(lab, name):
    (file := lab.folder / name).parent.mkdir(exist_ok=True)
    file.write_text(f"NODE_ENV=production\nexport COURIER='{SECRET}'\nLOGIN={OPAQUE}&x\nDB_NAME=shop_orders\n")
    target = load.load(str(lab.folder))
    assert source.withheld(lab.folder, source.files_of(target, lab.folder)) == (Path(name),)
    log = f"production shop_orders {OPAQUE}%26x {SECRET[:9]}...\n{OPAQUE}&x"
    clean = "production shop_orders [REDACTED] [REDACTED]...\n[REDACTED]"
    assert secrets.redactor_for(target, lab.folder).text(log) == clean


def test_install_keeps_the_files_that_hold_no_secret_and_loses_what_an_env_file_links_to(tmp_path):
    files = {".env.example": "A=b", "ca.pem": "CERTIFICATE", ".npmrc": "fund=false", "env.js": "", "local.cfg": "A=b"}
    for name, text in (files | {"own.pem": "PRIVATE KEY"}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / ".env").symlink_to("local.cfg")
    names = sorted(Path(path.name) for path in tmp_path.iterdir())
    assert list(map(str, source.withheld(tmp_path, names))) == [".env", "local.cfg", "own.pem"]


def test_ids_statements_and_the_simulators_credentials_are_not_damaged():
    redactor = secrets.redactor()
    redactor.learn(["orders", "paid-for"])
    order = "0123456789abcdef" * 3
    label = 'UPDATE orders SET "token" = "carts"."token", password = lower($1)'
    history = (
        Tale().order("paid", id=order, payment="4242424242424242").add(steps=Step(Actor("A"), Kind.STATEMENT, label))
    )
    history = replace(history.history, gaps=(f"Order {order} is odd.",))
    assert records.redacted(history, redactor) is history
    simulated = " ".join(value for dialect in DIALECTS.values() for value in dialect.settings.values())
    assert redactor.text(simulated) == simulated


def test_a_status_that_an_env_file_names_is_no_secret(lab):
    (lab.folder / ".env").write_text("WHEN_DONE=paid_in_full\n")
    lab.edit('paid = ["paid"]', 'paid = ["paid_in_full"]')
    assert secrets.redactor_for(load.load(str(lab.folder)), lab.folder).name("paid_in_full") == "paid_in_full"


def test_a_step_that_lost_a_secret_still_replays():
    real = Tale().add(steps=Step(Actor("A"), Kind.CALL, f"POST /bot{KEY}/send".replace("bot", "bot/"))).history
    saved = records.redacted(real, Redactor())
    assert saved.steps[0].label == "POST /bot/[REDACTED]/send"
    assert divergence.first_difference(saved, real) is None
    point = Point("A", saved.steps[0].name)
    assert (point.names(real.steps[0].name), point.names("call POST /bot/x/other")) == (True, False)


def test_a_cause_that_a_cold_start_did_not_bear_out_stays_so_when_its_statement_is_redacted():
    search = archive.read_search(STORED).search
    search = replace(
        search, confirmations=tuple(replace(confirmation, run=None) for confirmation in search.confirmations)
    )
    clean = records.redacted(search, Redactor(["INTO grants VALUES", "happened 2"]))
    assert (clean.runs is search.runs, clean.findings, clean.outcome) == (False, (), "UNKNOWN")


def test_a_saved_patch_loses_its_secrets_and_is_found_whole_again_or_asked_for(tmp_path):
    diff = "--- a/a.js\n+++ b/a.js\n@@ -1,2 +1,2 @@\n const password =\n-  '{0}';\n+  '{0}{1}';\n"
    (file := tmp_path / "fix.diff").write_text(diff.format(SECRET, "-too"))
    patch = patches.read(file)
    origin = origins.patched(Origin("a", "a", ""), [patch], Redactor())
    assert (origin.diffs, origins.patches_of(origin)) == ((diff.format("[REDACTED]", ""),), (patch,))
    file.write_text(diff.format(SECRET, "-too").replace("const", "let"))
    with pytest.raises(BadInput, match="--as-it-is --patch FILE"):
        origins.patches_of(origin)
    assert origins.patches_of(origin, patch) == (patch,)


def test_a_patch_with_no_secret_in_its_hunks_needs_no_file():
    diff = b"From: A <someone@example.org>\n\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-caf\xe9\r\n+tea\r\n"
    origin = origins.patched(Origin("a", "a", ""), [patches.Patch("gone", diff)], Redactor())
    assert origins.patches_of(origin)[0].diff == diff.replace(b"someone@example.org", b"[REDACTED]")


@pytest.mark.parametrize("command", ["report", "rejudge"])
def test_a_page_made_from_results_that_hold_secrets_has_none(command, tmp_path):
    saved = shutil.copytree(STORED, tmp_path / "saved")
    for file in saved.rglob("*.json"):
        file.write_text(file.read_text().replace("INTO grants", f"INTO {KEY}"))
    out = saved if command == "report" else tmp_path / "out"
    ran = tillproof(command, saved, *([] if command == "report" else ["--out", out]))
    page = (out / "report.html").read_text()
    assert (KEY in page + ran.stdout, "INTO [REDACTED]" in page) == (False, True)


def with_keys(lab: Lab):
    lab.env(ADMIN_TOKEN=SECRET, COURIER=OPAQUE, PGPASSWORD="tiny", CACHE="redis://:made-up-url@cache", MODE="test")
    lab.edit('post = "/pay"', f'post = "/pay?k={KEY}"\nheaders = {{ Authorization = "Bearer {SECRET}" }}')
    lab.edit("json = { payment", 'json = { login = { password = "made up body" }, payment')
    return load.load(str(lab.folder))


def test_an_exported_test_takes_its_secrets_from_the_environment(lab):
    target, saved = with_keys(lab), archive.read_finding(STORED / "findings" / "race-I2.json")
    redactor = secrets.redactor_for(target, lab.folder)
    test = languages.written(target.spec, saved.id, saved.run, saved.run.failures["I2"], redactor)
    assert {variable.name: variable.value for variable in test.variables} == {
        "ADMIN_TOKEN": SECRET,
        "COURIER": OPAQUE,
        "SHOP_PGPASSWORD": "tiny",
        "CACHE": "made-up-url",
        "POST_SECRET": KEY,
        "PASSWORD": "made up body",
    }
    config = json.loads(test.files["race_i2.json"])
    assert [one.name for one in test.variables if one.value in test.files["race_i2.json"]] == []
    assert config["flows"]["pay"][0]["headers"] == {"Authorization": "Bearer {env.ADMIN_TOKEN}"}
    assert (config["env"]["MODE"], config["env"]["PAYPAL_LOGIN"]) == ("test", target.spec.shop.env["PAYPAL_LOGIN"])


def test_a_cluster_is_sent_no_secret_and_stand_ins_that_agree(lab):
    target = with_keys(lab)
    (lab.folder / "production.env").write_text("# OLD=made-up-comment\nMODE=strict\nMAIL=made-up-mail\n")
    (lab.folder / "deploy.key").write_text("made-up-key-file\n")
    lab.edit("const routes", "const HMAC_KEY = 'made-up-source';\nconst routes", "server.js")
    sent = payload.of(target)
    files = {path.name: content.decode() for path, content in sent.files.items()}
    assert [
        name
        for name, text in files.items()
        if any(part in text for part in ("made-up", "made up", OPAQUE, KEY, "tiny"))
    ] == []
    assert sent.altered == ("deploy.key", "production.env", "server.js", "tillproof.toml")
    assert files["package-lock.json"] == (lab.folder / "package-lock.json").read_text()
    assert "MODE=strict\n" in files["production.env"]
    spec = load.parse(target.file, files["tillproof.toml"]).spec
    assert spec.flow.pay[0].headers["Authorization"] == f"Bearer {spec.shop.env['ADMIN_TOKEN']}"


@pytest.mark.parametrize(("name", "encoding"), [(".env", "utf-16"), ("app.ini", "utf-16-le"), ("app.ini", "utf-32")])
def test_a_file_that_is_not_utf_8_lets_no_secret_through(lab, name, encoding):
    (lab.folder / name).write_text(f"MAIL_PASSWORD={SECRET}\r\n", encoding)
    target = load.load(str(lab.folder))
    assert secrets.redactor_for(target, lab.folder).text(f"sent {SECRET}") == "sent [REDACTED]"
    assert payload.of(target) is None


def test_a_cluster_is_not_sent_a_shop_whose_password_is_a_word_of_its_code(lab):
    (lab.folder / ".env").write_text("DB_PASSWORD=orders\n")
    assert payload.of(load.load(str(lab.folder))) is None


@pytest.mark.parametrize("command", ["scan", "doctor", "batch"])
def test_an_error_in_a_target_file_does_not_print_its_secret(lab, command):
    lab.edit('post = "/pay"', f'post = "pay?token={SECRET}"')
    ran = tillproof(command, lab.folder, "--json")
    assert ("token=[REDACTED]" in ran.stdout, SECRET in ran.stdout + ran.stderr) == (True, False)
