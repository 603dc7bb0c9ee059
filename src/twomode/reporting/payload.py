"""Encode the report's data, and embed it in one HTML page with the style and scripts in `assets`.

The payload is gzip of: the header's size in 8 bytes, a JSON header, and the arrays. In the header, each array
is replaced by its dtype, offset and length, so that the browser reads it without a copy.
"""

import base64
import gzip
import hashlib
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twomode.version import __version__

# They form one module, in which each script may use the names of those before it.
_SCRIPTS = "data dom table contributions overview node search colors canvas map router"
_ALIGNMENT = 8
_INTEGER_DTYPES = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32)


def render_page(title: str, contents: Mapping[str, object]) -> bytes:
    """Return the page. Its content security policy allows only its own style and script, and no request."""
    style = _read_asset("page.css")
    script = "\n".join(_read_asset(f"{name}.js") for name in _SCRIPTS.split())
    page = Template(_read_asset("page.html")).substitute(
        title=html.escape(title),
        version=__version__,
        style=style,
        script=script,
        style_digest=_compute_digest(style),
        script_digest=_compute_digest(script),
        payload=base64.b64encode(gzip.compress(_encode_contents(contents), 3, mtime=0)).decode(),
    )
    return page.encode(errors="replace")


def _encode_contents(contents: Mapping[str, object]) -> bytes:
    arrays = bytearray()

    def append_array(array: NDArray[Any]) -> dict[str, object]:
        array, offset = _narrow_dtype(array), len(arrays)
        arrays.extend(array.tobytes() + bytes(-array.nbytes % _ALIGNMENT))
        return {"dtype": array.dtype.name, "offset": offset, "length": len(array)}

    header = json.dumps(contents, separators=(",", ":"), allow_nan=False, default=append_array).encode()
    header += b" " * (-len(header) % _ALIGNMENT)
    return len(header).to_bytes(_ALIGNMENT, "little") + header + arrays


def _narrow_dtype(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` in the smallest dtype that holds it exactly and that JavaScript reads as numbers."""
    if array.dtype.kind in "iu" or (array == np.round(array)).all():
        low, high = array.min(initial=0), array.max(initial=0)
        for dtype in _INTEGER_DTYPES:
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return array.astype(dtype)
    return array if array.dtype == np.float32 else array.astype(np.float64)


def _read_asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _compute_digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
