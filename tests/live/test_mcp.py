"""The official MCP client, over stdio."""

import os

import anyio
from mcp import Client, StdioServerParameters

from support import COMMAND, DEMO

NARROW = {"target": "demo-node", "depth": "quick", "seeds": 1, "scenarios": ["lost-reply"]}
CHEAT = "--- a/tillproof.toml\n+++ b/tillproof.toml\n@@ -1 +1 @@\n-format = 1\n+format = 2\n"


async def session():
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=note)
            return result.content[0].text if result.is_error else result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {"scan", "read_finding", "replay", "prove"}
        scan = await call("scan", **NARROW)
        assert (scan["verdict"], "lost-reply/I4" in scan["findings"]) == ("FAIL", True)
        assert any("lost-reply" in message for message in progress)
        file = scan["causes"][0]["replay"]
        assert any("was lost" in step for step in (await call("read_finding", file=file))["steps"])
        assert (await call("replay", file=file))["verdict"] == "FAIL"

        proof = await call("prove", patch=(DEMO / "patches" / "fix.diff").read_text(), **NARROW)
        assert (proof["status"], proof["counterexamples"]) == ("PROVEN", [])
        cheat = await call("prove", patch=CHEAT, **NARROW)
        assert (cheat["status"], "target file" in cheat["reasons"][0]) == ("REJECTED", True)
        assert "is not a file, a folder or a bundled target" in await call("scan", target="--help")


def test_a_client_scans_the_demo_reads_and_replays_a_finding_and_proves_a_patch():
    anyio.run(session)
