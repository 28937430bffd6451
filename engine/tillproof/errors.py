"""Failures that are not our own bugs. Each message names the cause and the remedy."""


class Explained(Exception):
    """Shown without a traceback. `log` holds the last lines that a failing program printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.log = log


class BadInput(Explained):
    """The command line, the target file or the patch is wrong."""


class ShopBroken(BadInput):
    """The shop does not build, start or sell. In a patched shop this rejects the patch."""


class MachineUnfit(Explained):
    """This machine lacks a program or a kernel feature."""


class Undecided(Explained):
    """Evidence is missing, so the answer is UNKNOWN."""


class Restless(Undecided):
    """The watchdog ran out, which is too slow to try twice."""
