"""The charting libraries as one script. Bundling takes two seconds, so it is kept in the user's cache."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from outof.data.write.replacing import replacing
from outof.extras import require

_NOTICE = (
    "Vega, Vega-Lite and Vega-Embed: copyright the University of Washington Interactive Data Lab, under the "
    "BSD 3-clause licence. D3: copyright Mike Bostock, under the ISC licence. Bundled by vl-convert."
)
_PURPOSE = "A page of charts"


@cache
def libraries() -> str:
    """Vega, Vega-Lite and Vega-Embed. A cache that cannot be read or written only costs time."""
    vega = require("vl_convert", "plot", _PURPOSE)
    versions = vega.get_vega_version(), vega.get_vegalite_versions()[-1], vega.get_vega_embed_version()
    name = f"vega-{'-'.join(versions)}.js"
    script = _read(name)
    if script is None:
        script = vega.javascript_bundle().encode()
        with suppress(OSError, RuntimeError):
            _folder().mkdir(parents=True, exist_ok=True)
            with replacing(_folder() / name) as sink:
                sink.write(_checksum(script) + b"\n" + script)
    return f"/* {_NOTICE} */\n(() => {{{script.decode()}\n}})();"


def _folder() -> Path:
    """A user without a home has none, and gets a `RuntimeError`."""
    return Path(require("platformdirs", "plot", _PURPOSE).user_cache_dir("outof", False)).expanduser()


def _read(name: str) -> bytes | None:
    """The kept script, unless it is absent or damaged."""
    try:
        checksum, _, script = (_folder() / name).read_bytes().partition(b"\n")
    except (OSError, RuntimeError):
        return None
    return script if checksum == _checksum(script) else None


def _checksum(script: bytes) -> bytes:
    return b"// " + hashlib.sha256(script).hexdigest().encode()
