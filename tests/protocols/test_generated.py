import subprocess
import sys

from support import ROOT


def test_the_python_stubs_are_those_of_the_proto_file(tmp_path):
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run([*protoc, "-Iproto/tillproof/adapter", "adapter.proto"], cwd=ROOT, check=True)
    for name in ("adapter_pb2.py", "adapter_pb2.pyi"):
        assert (ROOT / "engine/tillproof/hosting/adapter" / name).read_text() == (tmp_path / name).read_text()
