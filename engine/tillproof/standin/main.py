"""Is given the file of settings, reads what to play from its input, and prints what went wrong as a JSON list."""

import json
import os
import signal
import sys
from pathlib import Path

from tillproof.errors import Explained
from tillproof.standin import play, settings
from tillproof.standin.script import Script

COULD_NOT_RUN = "The test could not be run."


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file = Path(sys.argv[1]).resolve()
    try:
        given = settings.read(file.read_text("utf-8"), os.environ)
        print(json.dumps(play.problems(given, Script.of(json.load(sys.stdin)), file.parent)))
    except Explained as error:
        sys.exit(f"{COULD_NOT_RUN} {error.message} {error.log}")
