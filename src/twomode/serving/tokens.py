"""Read the bearer token. No message contains it."""

import os
import re
from pathlib import Path

from twomode.errors import InputError

TOKEN_VARIABLE = "TWOMODE_TOKEN"
_MIN_TOKEN_LENGTH = 16


def read_token(token_file: Path | None) -> bytes | None:
    """Return the token in `token_file`, else that of the environment, else None."""
    if token_file is not None:
        source, text = str(token_file), token_file.expanduser().read_text("utf-8-sig", errors="replace")
    elif TOKEN_VARIABLE in os.environ:
        source, text = TOKEN_VARIABLE, os.environ[TOKEN_VARIABLE]
    else:
        return None
    if not re.fullmatch(rf"[!-~]{{{_MIN_TOKEN_LENGTH},}}", token := text.strip()):
        raise InputError(
            f"The token in {source} must have at least {_MIN_TOKEN_LENGTH} ASCII characters, and no spaces. "
            "Generate one with: openssl rand -hex 32"
        )
    return token.encode()
