"""A loopback server that speaks the Messages API. Its replies are scripts: none is any model's result."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-ant-scripted-0123456789abcdef"


@dataclass
class Said:
    text: str = ""
    stop: str = "end_turn"
    tools: tuple = ()
    breaks: str = ""
    """`closed` or `overloaded`, in the middle of the stream."""

    def events(self):
        usage = {"input_tokens": 10_000, "output_tokens": 1}
        yield (
            "message_start",
            {
                "message": {
                    "id": "msg_scripted",
                    "type": "message",
                    "role": "assistant",
                    "model": "scripted",
                    "content": [],
                    "usage": usage,
                }
            },
        )
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, {"type": "signature_delta", "signature": "signed"}),
            *[({"type": "text", "text": ""}, {"type": "text_delta", "text": self.text})] * bool(self.text),
            *(
                (
                    {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {}},
                    {"type": "input_json_delta", "partial_json": json.dumps(given)},
                )
                for n, (name, given) in enumerate(self.tools)
            ),
        ]
        for index, (block, delta) in enumerate(blocks):
            yield "content_block_start", {"index": index, "content_block": block}
            yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        if self.breaks == "overloaded":
            yield "error", {"error": {"type": "overloaded_error", "message": "Overloaded"}}
        if not self.breaks:
            stop = "tool_use" if self.tools else self.stop
            yield "message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 1000}}
            yield "message_stop", {}


def proposing(*edits, cause="Scripted."):
    findings = [{"file": file, "line": 1, "cause": cause} for file, _, _ in edits[:1]]
    return Said(
        json.dumps({"findings": findings, "edits": [{"file": f, "old": old, "new": new} for f, old, new in edits]})
    )


def edits_of(diff):
    """Each hunk, as an edit."""
    for file, hunks in re.findall(r"(?ms)^\+\+\+ b/([^\n]*)\n(.*?)(?=^diff |\Z)", diff.read_text()):
        for hunk in re.split(r"(?m)^@@.*\n", hunks)[1:]:
            lines = hunk.splitlines(keepends=True)
            yield file, *("".join(line[1:] or "\n" for line in lines if line[0] != sign) for sign in "+-")


@contextmanager
def serving(monkeypatch, *script):
    """Gives the requests as they come. An entry is a Said, a status, or a function from the request to one."""
    requests, left = [], list(script)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request | {"headers": {name.lower(): value for name, value in self.headers.items()}})
            entry = left.pop(0) if len(left) > 1 else left[0]
            entry = entry(request) if callable(entry) else entry
            is_error = isinstance(entry, int)
            self.send_response(entry if is_error else 200)
            self.send_header("content-type", "application/json" if is_error else "text/event-stream")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            if is_error:
                self.wfile.write(json.dumps({"type": "error", "error": {"message": f"Scripted, for {KEY}"}}).encode())
            for name, data in () if is_error else entry.events():
                self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield requests
        server.shutdown()
