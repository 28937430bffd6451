"""Python runs this before any of the shop's code. It adds nothing to the shop's dependencies."""

import os
import sys
from importlib.machinery import PathFinder

from tillproof_preload import resume

resume.from_fork_server()

from tillproof_preload import install  # noqa: E402  (a resumed process has it already)

install.everything()

# The one that we hide, such as Debian's.
_hidden = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != os.path.dirname(__file__)])
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(type(sys)(__name__))
