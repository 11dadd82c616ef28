"""An error is transient or permanent. A mismatch of money is neither: it is an outcome."""

import re
import traceback


class LiquidaError(Exception):
    """A failure whose message is one sentence, fit to show to a user."""


class TransientError(LiquidaError):
    """The cause may pass, so the work is tried again, no sooner than `retry_after` seconds if that is given."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PermanentError(LiquidaError):
    """Trying again at once would change nothing."""


class SettingsError(PermanentError):
    """A setting is missing or wrong; the message names it."""


class InvalidInput(PermanentError):
    """What a user gave cannot be accepted. Nothing was written."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(InvalidInput):
    """What a user named does not exist."""


class Conflict(InvalidInput):
    """What a user asked is well formed, but what is stored forbids it."""


class MayRepeat(Conflict):
    """What a user would record is like something that is already stored. Saying that it is another goes on."""

    def __init__(self, message: str) -> None:
        super().__init__(message, field="another")


# E-mail addresses, and the credentials of a URL.
_PRIVATE = re.compile(r"[^\s<>'\"(/@]{1,256}@[^\s<>'\")/]+")


def redact(text: str) -> str:
    return _PRIVATE.sub("[redacted]", text)


def describe(error: BaseException) -> str:
    """One line for a log or a failed job. Later lines are dropped: that is where PostgreSQL quotes rows."""
    line = redact(str(error).strip().partition("\n")[0][:1000]).replace("\x00", "")
    return line if isinstance(error, LiquidaError) else f"{type(error).__name__}: {line}"


def trace(error: BaseException) -> str:
    """Where it was raised, without its message, which may quote a payer's data."""
    return "".join(traceback.format_tb(error.__traceback__))
