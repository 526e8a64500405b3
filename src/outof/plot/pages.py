"""What a page needs to draw charts with no network: the libraries, and data that stays data."""

import html
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from outof.extras import require

# A page may run its own scripts, and Vega compiles expressions. Nothing may be fetched.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'"
_NOTICE = (
    "Vega, Vega-Lite and Vega-Embed: copyright the University of Washington Interactive Data Lab, under the "
    "BSD 3-clause licence. D3: copyright Mike Bostock, under the ISC licence. Bundled by vl-convert."
)


def converter(purpose: str) -> Any:
    return require("vl_convert", "plot", purpose)


@cache
def libraries() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling takes two seconds, so it is kept on disk."""
    vega = converter("A page of charts")
    versions = vega.get_vega_version(), vega.get_vegalite_versions()[-1], vega.get_vega_embed_version()
    kept = Path(__file__).parent / "__pycache__" / f"vega-{'-'.join(versions)}.js"
    try:
        script = kept.read_text("utf-8")
    except OSError:
        script, draft = vega.javascript_bundle(), kept.with_suffix(f".{os.getpid()}.tmp")
        with suppress(OSError):
            kept.parent.mkdir(exist_ok=True)
            try:
                draft.write_text(script, "utf-8")
                draft.replace(kept)
            finally:
                draft.unlink(missing_ok=True)
    return f"/* {_NOTICE} */\n(() => {{{script}\n}})();"


def as_script(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace(
        "<", "\\u003c"
    )


def page(title: str, style: str, body: str, script: str) -> str:
    """One whole file. `title` is text, and the others are ours."""
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<style>{style}</style>
</head>
<body>
{body}
<script>{libraries()}</script>
<script>{script}</script>
</body>
</html>
"""
