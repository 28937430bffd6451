"""The official MCP client, over stdio."""

import os
import shutil
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import COMMAND, DEMO

CHEAT = "--- a/tillproof.toml\n+++ b/tillproof.toml\n@@ -1 +1 @@\n-format = 1\n+format = 2\n"


@asynccontextmanager
async def connected():
    """Gives a call that takes one turn, one that collects its job to the end, and what was told as progress."""
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def once(tool, **arguments):
            result = await client.call_tool(tool, arguments, read_timeout_seconds=60, progress_callback=note)
            return result.content[0].text if result.is_error else result.structured_content

        async def call(tool, **arguments):
            result = await once(tool, **arguments)
            while isinstance(result, dict) and result.get("state") == "running":
                result = await once("collect", job=result["job"])
            return result

        yield once, call, progress


async def session(target, finding, fix, scenarios=("lost-reply",)):
    narrow = {"target": target, "depth": "quick", "seeds": 1, "scenarios": scenarios}
    async with connected() as (once, call, progress):
        begun = await once("scan", wait=0, **narrow)
        assert (begun["state"], "verdict" in begun) == ("running", False)
        scan = await call("collect", job=begun["job"])
        assert (scan["verdict"], finding in scan["findings"]) == ("FAIL", True)
        assert any("lost-reply" in message for message in progress)
        file = scan["causes"][0]["replay"]
        assert any("pay#1" in step for step in (await call("read_finding", file=file))["steps"])
        assert (await call("replay", file=file))["verdict"] == "FAIL"

        proof = await call("prove", patch=fix.read_text(), **narrow)
        assert (proof["status"], proof["counterexamples"]) == ("PROVEN", [])
        cheat = await call("prove", patch=CHEAT, **narrow)
        assert (cheat["status"], "target file" in cheat["reasons"][0]) == ("REJECTED", True)
        assert "is not a file, a folder or a bundled target" in await call("scan", target="--help")

        unwanted = (await once("scan", wait=0, **narrow))["job"]
        await once("cancel", job=unwanted)
        assert isinstance(await call("collect", job=unwanted), str)
        assert "There is no job" in await call("collect", job="nothing")


def test_a_client_scans_a_shop_reads_and_replays_a_finding_and_proves_a_patch(lab):
    guarded, unguarded = "payment = $1 AND status = 'open' RETURNING", "payment = $1 RETURNING"
    lab.edit(guarded, unguarded, "server.js")
    anyio.run(session, str(lab.folder), "lost-reply/I2", lab.diff("server.js", unguarded, guarded))


@pytest.mark.full
def test_a_client_does_the_same_with_the_demo():
    anyio.run(session, "demo-node", "lost-reply/I4", DEMO / "patches" / "fix.diff", ())


@pytest.mark.full
def test_a_client_sets_up_a_new_shop(tmp_path):
    shop = shutil.copytree(DEMO / "shop", tmp_path / "shop")
    whole = (DEMO / "tillproof.toml").read_text()

    async def set_up():
        async with connected() as (_, call, _):
            assert (await call("init", folder=str(shop)))["file"] == str(shop / "tillproof.toml")
            with (shop / "tillproof.toml").open("a") as file:
                file.write("\n" + whole[whole.index("[[flow.cart]]") : whole.index("[[flow.cancel]]")])
            assert "observe" in (await call("record", target=str(shop)))["written"]
            return await call("doctor", target=str(shop))

    checked = anyio.run(set_up)
    assert checked["verdict"] == "PASS", checked
