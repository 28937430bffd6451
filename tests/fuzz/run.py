"""Fuzzes one harness with atheris. From tests/: `python -m fuzz.run NAME FOLDER -max_total_time=60`.

FOLDER keeps the corpus, and any input that fails. Add such an input to FINDINGS in inputs.py.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tillproof"], enable_loader_override=False):
    from fuzz.harnesses import HARNESSES
    from fuzz.inputs import SEEDS

if __name__ == "__main__":
    name, folder, *flags = sys.argv[1:]
    (corpus := Path(folder)).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([name, str(corpus), f"-artifact_prefix={corpus}/", "-max_len=512", *flags], HARNESSES[name])
    atheris.Fuzz()
