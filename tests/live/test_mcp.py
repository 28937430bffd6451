"""The official MCP client, over stdio."""

import os

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import COMMAND, DEMO

CHEAT = "--- a/tillproof.toml\n+++ b/tillproof.toml\n@@ -1 +1 @@\n-format = 1\n+format = 2\n"


async def session(target, finding, fix):
    narrow = {"target": target, "depth": "quick", "seeds": 1, "scenarios": ["lost-reply"]}
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=note)
            return result.content[0].text if result.is_error else result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {"scan", "read_finding", "replay", "prove"}
        scan = await call("scan", **narrow)
        assert (scan["verdict"], finding in scan["findings"]) == ("FAIL", True)
        assert any("lost-reply" in message for message in progress)
        file = scan["causes"][0]["replay"]
        assert any("was lost" in step for step in (await call("read_finding", file=file))["steps"])
        assert (await call("replay", file=file))["verdict"] == "FAIL"

        proof = await call("prove", patch=fix.read_text(), **narrow)
        assert (proof["status"], proof["counterexamples"]) == ("PROVEN", [])
        cheat = await call("prove", patch=CHEAT, **narrow)
        assert (cheat["status"], "target file" in cheat["reasons"][0]) == ("REJECTED", True)
        assert "is not a file, a folder or a bundled target" in await call("scan", target="--help")


def test_a_client_scans_a_shop_reads_and_replays_a_finding_and_proves_a_patch(lab):
    guarded, unguarded = "payment = $1 AND status = 'open' RETURNING", "payment = $1 RETURNING"
    lab.edit(guarded, unguarded, "server.js")
    anyio.run(session, str(lab.folder), "lost-reply/I2", lab.diff("server.js", unguarded, guarded))


@pytest.mark.full
def test_a_client_does_the_same_with_the_demo():
    anyio.run(session, "demo-node", "lost-reply/I4", DEMO / "patches" / "fix.diff")
