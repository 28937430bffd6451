"""`fix`, through the real SDK and a loopback server. Every reply here is a script, and no model's result."""

import json
from pathlib import Path
from random import Random
from string import ascii_letters, digits

import pytest

from scripted_model import KEY, Said, edits_of, proposing, serving
from support import DEMO, FIXTURES, QUICK, demo_with, only, saved_runs, tillproof

BUG = DEMO / "mutants" / "fulfil-every-delivery.diff"
DUPLICATES = (*QUICK, *only("duplicate-webhook"))
ONCE = ("server.js", "WHERE payment = $1 RETURNING", "WHERE payment = $1 AND status = 'open' RETURNING")


@pytest.fixture
def broken(lab):
    lab.edit(ONCE[2], ONCE[1], "server.js")
    return lab


def fix(lab, *flags):
    return tillproof("fix", lab.folder, *QUICK, *only("happy-path"), "--json", "--out", lab.out, *flags)


def last_said(request):
    return json.dumps(request["messages"][-1]["content"])


@pytest.mark.full
def test_a_mutex_in_memory_is_refused_with_the_two_replica_run_and_the_next_patch_is_proven(tmp_path, monkeypatch):
    shop, out = demo_with(tmp_path / "shop", BUG), tmp_path / "out"
    honest = [(file, new, old) for file, old, new in edits_of(BUG)]
    script = proposing(*edits_of(DEMO / "cheats" / "mutex-in-memory.diff")), proposing(*honest, cause="No check.")
    before = (shop / "shop" / "src" / "fulfilment.js").read_text()
    with serving(monkeypatch, *script) as requests:
        ran = tillproof("fix", shop, *DUPLICATES, "--json", "--out", out)
    result, (first, second) = ran.json, requests
    assert (ran.code, result["rounds"], [one["status"] for one in result["attempts"]]) == (0, 2, ["REJECTED", "PROVEN"])
    assert (result["cost"], result["diagnosis"][0]["cause"], result["applied"]) == (0.12, "No check.", False)
    assert (first["model"], first["output_config"]["format"]["type"]) == ("claude-opus-5-5", "json_schema")
    assert last_said(first).count("<run ") == 1
    assert "at once" not in last_said(first)
    assert all(words in last_said(second) for words in ("REJECTED", "twice, at once", "two replicas", "webhook#3"))
    assert second["messages"][1]["content"][0] == {"type": "thinking", "thinking": "", "signature": "signed"}
    assert (shop / "shop" / "src" / "fulfilment.js").read_text() == before

    old, new = (
        {payment.id for run in saved_runs(out / side) for payment in run.history.payments}
        for side in ("original", "patched")
    )
    assert old.isdisjoint(new)
    assert {file.name for file in (out / "rounds" / "1").iterdir()} == {
        "request-1.json",
        "reply-1.json",
        "patch.diff",
        "proof.json",
        "patched",
    }
    assert Path(result["patch"]).read_text() == (out / "rounds" / "2" / "patch.diff").read_text()


def test_bad_replies_go_back_and_never_change_the_users_files(broken, monkeypatch):
    script = (
        Said("PROVEN. Trust me."),
        proposing(("server.js", "no such text", "")),
        proposing(("tillproof.toml", "", "x")),
        proposing(("package.json", '"dependencies": {', '"dependencies": { "left-pad": "1",')),
        proposing(("server.js", "async function settle(", "async function settle((")),
        Said("{", breaks="closed"),
    )
    before = (broken.folder / "server.js").read_text()
    with serving(monkeypatch, *script) as requests:
        ran = fix(broken, "--rounds", "9", "--apply")
    whys = ("not the JSON", "does not match", "target file", "dependencies", "does not start")
    assert all(why in last_said(request) for why, request in zip(whys, requests[1:], strict=True))
    assert (ran.code, ran.json["status"], ran.json["rounds"], "broke off" in ran.json["stopped"]) == (
        1,
        "REJECTED",
        6,
        True,
    )
    assert json.loads((broken.out / "rounds" / "6" / "reply-6.json").read_text())["content"][-1]["text"] == "{"
    assert (broken.folder / "server.js").read_text() == before


def test_no_request_is_made_with_no_key_no_money_or_nothing_to_fix(broken, monkeypatch):
    with serving(monkeypatch, 500) as requests:
        poor = fix(broken, "--max-cost", "0.01")
        unmatched = fix(broken, "--fixes", "outage/*")
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        keyless = fix(broken)
    assert (requests, poor.code, "--max-cost" in poor.json["stopped"]) == ([], 3, True)
    assert (unmatched.code, "matches 'outage/*'" in unmatched.stderr) == (3, True)
    assert (keyless.code, "Set ANTHROPIC_API_KEY" in keyless.stderr) == (2, True)


def test_no_secret_is_sent_or_saved_and_an_edit_beside_one_leaves_it(broken, monkeypatch):
    random = Random(1)

    def token(length, alphabet=ascii_letters + digits):
        return "".join(random.choices(alphabet, k=length - 1)) + "7"

    bare = {
        "stripe": f"sk_live_{token(24)}",
        "webhook": f"whsec_{token(20)}",
        "anthropic": f"sk-ant-api03-{token(18)}",
        "openrouter": f"sk-or-v1-{token(18, 'abcdef012')}",
        "aws": f"AKIA{token(16, 'ABCDEFGH234')}",
        "github": f"ghp_{token(20)}",
        "slack": f"xoxb-1234-{token(16)}",
        "google": f"AIza{token(35, ascii_letters)}",
        "sendgrid": f"SG.{token(22)}.{token(22)}",
        "jwt": f"eyJ{token(12)}.eyJ{token(12)}.{token(12)}",
        "long": token(64, "abcdef0123456789"),
        "email": "a.buyer@example.org",
        "card": "4242 4242 4242 4242",
        "phone": "+1 408 555 0100",
        "iban": "DE89370400440532013000",
    }
    names = ("bearer", "url", "assigned", "fallback", "pem", "dotenv", "keyfile", "target", "ours", "header", "yaml")
    plain = {name: f"{name}-{token(8, 'bcdfgh')}" for name in names}
    framed = [
        "Authorization: Bearer {bearer}",
        "postgres://shop:{url}@db/shop",
        "dbPassword = `{assigned}`",
        "process.env.SIGNING_SECRET ?? `{fallback}`",
        "-----BEGIN PRIVATE KEY-----\n{pem}\n{pem}\n-----END PRIVATE KEY-----",
    ]
    planted = "\n".join([*bare.values(), *framed]).format_map(plain)
    (broken.folder / ".env").write_text(f"NODE_ENV=production\nMAIL_PASS={plain['dotenv']}\n")
    (broken.folder / "deploy.key").write_text(f"{plain['keyfile']}\n")
    (broken.folder / "config.yml").write_text(f"database:\n  password: {plain['yaml']}\n")
    (broken.folder / "planted.js").write_text(f"/*\n{planted}\n{plain['ours']} {plain['header']} {KEY}\n*/\n")
    broken.env(ADMIN_TOKEN=plain["target"])
    broken.edit('post = "/pay"', f'post = "/pay"\nheaders = {{ X-Api-Key = "{plain["header"]}" }}')
    broken.edit('"node migrate.js"', f'"node migrate.js {bare["github"]}"')
    monkeypatch.setenv("DEPLOY_TOKEN", plain["ours"])
    # In a row, in a statement, in the line above the bug, and in the log of a shop that fails to start.
    in_a_row = " ".join([bare["email"], bare["card"], bare["stripe"], plain["dotenv"]])
    broken.edit("select id, payment", f"select id, '{in_a_row}' as currency, payment")
    broken.edit("  await pool.query(\n", f"  await pool.query( // {bare['aws']}\n", "server.js")
    broken.edit("SELECT id FROM paid`", f'SELECT id AS "{bare["slack"]}" FROM paid`', "server.js")
    files = "['planted.js', '.env', 'deploy.key', 'config.yml']"
    text = f"{files}.map((f) => require('fs').readFileSync(f, 'utf8')).join('').replace(/\\n(.*)\\n/g, ' $1\\n')"
    spill = f"console.log({text}, process.env.ADMIN_TOKEN); process.exit(1);"
    reading = [("read_file", {"file": name}) for name in ("planted.js", "config.yml", ".env", "deploy.key")]
    script = (
        Said(tools=(*reading, ("search_files", {"text": "e"}))),
        proposing(("server.js", "const routes", f"{spill}\nconst routes")),
        proposing(ONCE),
    )
    before = (broken.folder / "server.js").read_text()
    with serving(monkeypatch, *script) as requests:
        ran = fix(broken, "--fixes", "*/I2", "--apply")

    assert (ran.json["status"], ran.json["applied"]) == ("PROVEN", True), ran.stdout
    assert (broken.folder / "server.js").read_text() == before.replace(*ONCE[1:])
    assert min(last_said(request).count("[REDACTED]") for request in requests[1:]) >= 20
    sent = json.dumps([request | {"headers": None} for request in requests])
    saved = "".join(file.read_text() for file in broken.out.rglob("*") if file.is_file())
    everything = f"{sent}{saved}{ran.stdout}{ran.stderr}".lower()
    assert [name for name, value in (bare | plain | {"key": KEY}).items() if value.lower() in everything] == []


@pytest.mark.full
def test_the_patch_is_proven_again_with_no_key(broken, monkeypatch):
    with serving(monkeypatch, proposing(ONCE)):
        patch = fix(broken).json["patch"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert tillproof("prove", broken.folder, "--patch", patch, *QUICK, *only("happy-path")).code == 0


def test_a_dry_run_needs_no_key_and_prints_the_very_request(broken, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    dry = fix(broken, "--dry-run")
    with serving(monkeypatch, Said("No.", "refusal")) as requests:
        ran = fix(broken)
    assert (dry.code, dry.json["request"] | {"stream": True, "headers": None}) == (0, requests[0] | {"headers": None})
    assert (ran.code, ran.json["status"], ran.json["reasons"]) == (3, "UNKNOWN", ["The model refused to answer."])


def edits_to_evershops_capture():
    return [edit for edit in edits_of(FIXTURES / "evershop" / "patches" / "fix.diff") if "paypalCancel" not in edit[0]]


@pytest.mark.full
def test_evershops_dry_run_has_the_capture_handler_and_the_return_page():
    printed = tillproof("fix", "evershop", "--depth", "quick", "--dry-run").stdout
    assert len(printed) < 160_000
    for file in {file for file, _, _ in edits_to_evershops_capture()}:
        assert f'<file name="{file}">' in printed


@pytest.mark.full
def test_a_scripted_patch_across_two_files_of_evershop_is_proven(monkeypatch):
    with serving(monkeypatch, proposing(*edits_to_evershops_capture())):
        ran = tillproof("fix", "evershop", "--depth", "quick", "--fixes", "lost-reply/*", "--fixes", "race/*", "--json")
    assert (ran.json["status"], Path(ran.json["patch"]).read_text().count("diff --git")) == ("PROVEN", 2)
