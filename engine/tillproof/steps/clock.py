"""The one virtual clock. Times are milliseconds since 1970."""

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    def __init__(self) -> None:
        self.now = 0

    def restart(self, now: int) -> None:
        """Only while no shop is running, since it may go back."""
        self.now = 0
        self.advance_to(now)

    def advance_to(self, now: int) -> None:
        self.now = max(self.now, now)

    def advance_by(self, span: int) -> None:
        self.advance_to(self.now + span)


def next_hour(now: int) -> int:
    """A little past it, so that a job for that very hour has fired."""
    return (now // HOUR + 1) * HOUR + 7 * SECOND
