"""What `install`, `build` and `setup` leave is used again, and only while it is right."""

import shutil
import uuid
from dataclasses import replace

import pytest

from support import SHOPS
from tillproof.execution import build, environment
from tillproof.machine import paths
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Runtime, Spec
from tillproof.sandbox.output import run
from tillproof.targets import load, manifests
from tillproof.targets.patches import Patch

STAMP = "cat /proc/sys/kernel/random/uuid"
"""Gives another text each time that it runs."""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = shutil.copytree(SHOPS / "lab-node", tmp_path_factory.mktemp("cache") / "shop")
    (folder / ".env").write_text("KEY=first")
    (folder / "old" / "folder").mkdir(parents=True)
    (folder / "old" / "folder" / "file").touch()
    with environment.opened(load.load(str(folder))) as opened:
        yield opened


@pytest.fixture
def install(shop, tmp_path):
    """Installs the files as they are then, and gives what is in each afterwards."""
    (tmp_path / "src").mkdir()
    for name in ("manifest", "src/code"):
        (tmp_path / name).write_text("old")
    first = f"cat manifest >packages; {STAMP} >stamp # {uuid.uuid4()}"

    def installed(*commands, as_npm=False):
        files = sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*"))
        habits = manifests.habits(["npm ci"], tmp_path, files) if as_npm else None
        stage = installs.Stage("it", [first, *commands], tmp_path, files, habits=habits)
        top = installs.install(shop.sandbox, Runtime.POSTGRES, stage).folder
        return {str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}

    return installed


def test_install_runs_again_only_for_a_file_that_it_read(install, tmp_path):
    first = install()
    (tmp_path / "src/code").write_text("new")
    assert install() == first | {"src/code": "new"}
    (tmp_path / "src/code").write_text("old")
    assert install() == first
    (tmp_path / "manifest").write_text("new")
    assert install()["packages"] == "new"


@pytest.mark.parametrize(
    "command", ["cp -r src lib", "mv src lib", "mv src lib; ln -s lib src", "mkdir lib; ln src/code lib"]
)
def test_what_install_did_with_the_source_is_never_stale(install, tmp_path, command):
    first = install(command)
    (tmp_path / "src/code").write_text("new")
    second = install(command)
    assert (second["lib/code"], second["stamp"] == first["stamp"]) == ("new", False)


def test_install_runs_again_when_files_come_or_go(install, tmp_path):
    install("ls src >list")
    (tmp_path / "src/code").rename(tmp_path / "src/other")
    found = install("ls src >list")
    assert (found["list"], "src/code" in found) == ("other\n", False)


def test_a_package_manager_runs_again_only_for_files_that_come_or_go_where_it_looked(install, tmp_path):
    def after(*names):
        for file in map(tmp_path.joinpath, names):
            file.parent.mkdir(exist_ok=True)
            file.unlink() if file.exists() else file.write_text("new")
        return install("ls . listed >list; mkdir made; ln -s /tmp link", as_npm=True)

    (tmp_path / "manifest").unlink()
    first = after("package.json", "listed/a", "src/gone")
    del first["src/gone"]
    added = ("notes.txt", "src/more", "docs/page")
    assert after("src/gone", *added) == first | dict.fromkeys(added, "new")
    assert after(*added) == first
    stamps = [after(name)["stamp"] for name in ("listed/b", ".npmrc", "src/schema.prisma", "list")]
    assert len({first["stamp"], *stamps}) == 5


def having(shop, **keys):
    spec = shop.target.spec
    keys["env"] = spec.shop.env | {"FRESH": str(uuid.uuid4())} | keys.get("env", {})
    spec = spec.model_copy(update={"shop": spec.shop.model_copy(update=keys)})
    return replace(shop, target=replace(shop.target, spec=spec))


def printed(shop, code, script):
    finished = run(shop.sandbox, Spec(("sh", "-c", script), tree=code.tree))
    assert finished.code == 0, finished.log
    return finished.log


def built(shop, script, *changes):
    build.build(shop, code := build.copy(shop, *changes))
    return printed(shop, code, script)


def sql(statements):
    script = "const { pool } = require('./lib'); pool.query(process.argv[1]).then(() => pool.end())"
    return f'node -e "{script}" "{statements}"'


def set_up(shop, query="select from pg_class limit 1"):
    code = build.ready(shop, build.copy(shop))
    shop.database.server.restore_starting_state()
    with shop.database.server.connect("shop") as connection:
        return printed(shop, code, "cat stamp"), connection.execute(query).fetchall()


def test_all_that_a_build_did_to_the_files_comes_back(shop):
    changes = "rm -r old lib.js; mkdir old; ln -s /etc lib.js; chmod 700 server.js; touch -- '-a b\nc'; mv .env moved"
    shop = having(shop, build=[f"{STAMP} >stamp; {changes}"])
    script = "cat stamp; ls old; find . ! -type d -printf '%p %y %m %s %l\n' | sort | cksum; stat -c %y stamp"
    assert built(shop, script) == built(shop, script)


def test_a_build_runs_again_for_another_patch_secret_file_or_setting(shop):
    shop = having(shop, build=[f"{STAMP} >stamp"])
    patch = Patch("fix", b"--- /dev/null\n+++ b/new.js\n@@ -0,0 +1 @@\n+new\n")
    stamps = [built(shop, "cat stamp"), built(shop, "cat stamp", patch)]
    stamps.append(built(having(shop, env=shop.target.spec.shop.env | {"MORE": "1"}), "cat stamp"))
    (shop.installed.folder / ".env").write_text("KEY=second")
    stamps.append(built(shop, "cat stamp"))
    assert len(set(stamps)) == 4


def test_setup_gives_the_same_files_and_rows_again_and_no_secret_to_the_cache(shop):
    secret, before = uuid.uuid4().hex, set(paths.cache("entries").iterdir())
    rows = "create table t as select '$SECRET', random(); comment on table t is 'why'"
    shop = having(shop, setup=[f"({STAMP}; echo $SECRET) >stamp", sql(rows)], env={"SECRET": secret})
    query = "select *, obj_description('t'::regclass) from t"
    stamp, [(stored, _, comment)] = first = set_up(shop, query)
    assert (secret in stamp, stored, comment) == (True, secret, "why")
    assert set_up(shop, query) == first
    kept = [file for entry in set(paths.cache("entries").iterdir()) - before for file in entry.glob("content/*")]
    assert not any(secret.encode() in file.read_bytes() for file in kept if file.is_file())


def test_a_damaged_build_is_run_again_and_so_is_the_setup_that_rests_on_it(shop):
    size = 200_000  # which tells its file from those of other tests
    shop = having(shop, build=[f"{STAMP} >built; head -c {size} /dev/zero >padding"], setup=["cp built stamp"])
    before = set(paths.cache("entries").glob("phase-*/content/files.tar"))
    first = set_up(shop)
    for file in set(paths.cache("entries").glob("phase-*/content/files.tar")) - before:
        if size < file.stat().st_size < size + 20_000:
            file.write_bytes(file.read_bytes()[:-1])
    assert set_up(shop) != first


@pytest.mark.parametrize(
    "command",
    [
        """NODE_EXTRA_CA_CERTS=$TILLPROOF_CA node -e 'fetch("https://api-m.sandbox.paypal.com/v1/oauth2/token", """
        """{ method: "POST" })'""",
        "cp $SSL_CERT_FILE trusted.pem",
        sql("alter database shop set work_mem = 1000"),
    ],
    ids=["provider", "authority", "setting"],
)
def test_a_setup_that_leaves_more_than_can_be_kept_runs_each_time(shop, command):
    shop = having(shop, setup=[f"{STAMP} >stamp", command])
    assert set_up(shop) != set_up(shop)


def test_a_database_that_its_dump_cannot_give_again_is_used_as_it_is(shop):
    rows = """
        create table a (n int); insert into a values (1);
        create function f() returns boolean language sql as 'select count(*) > 0 from a';
        create table b (n int check (f())); insert into b values (2)
    """
    shop = having(shop, setup=["touch stamp", sql(rows)])
    assert set_up(shop, "select n from b") == ("", [(2,)])
