import subprocess
import sys

from support import ROOT


def test_the_python_stubs_are_those_of_the_proto_file(tmp_path):
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto", f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run([*protoc, "tillproof/adapter/adapter.proto"], cwd=ROOT, check=True)
    for name in ("tillproof/adapter/adapter_pb2.py", "tillproof/adapter/adapter_pb2.pyi"):
        assert (ROOT / "engine" / name).read_text() == (tmp_path / name).read_text()
