"""Where the command and the library lie, and how their failures reach Python."""
from pathlib import Path

PREFIX = Path(__file__).parent
COMMAND = PREFIX / "bin/rehearse"
LIBRARY = PREFIX / "lib/librehearse.so"


class Error(Exception):
    """`status` is 1 if the run failed or found a fault, and 2 if the input or the call is wrong."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status
