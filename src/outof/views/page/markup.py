"""HTML in which text is escaped unless it was made here."""

import html
import json
from collections.abc import Iterable, Mapping
from importlib.resources import files

from outof.views.charts.marks import THEME
from outof.views.page.bundle import libraries

# A page may run its own scripts, and Vega compiles expressions. Nothing may be fetched.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'"
# Vega shows a tooltip at pointermove and hides it at mouseout. Firefox sends them in that order as the
# pointer passes from one mark to the next, so the move is repeated.
_KEEP_TOOLTIP = 'onmouseover = (event) => event.target.dispatchEvent(new PointerEvent("pointermove", event));'


class Html(str):
    """Markup of our own."""


def tag(name: str, *content: str, **attributes: object) -> Html:
    """An element. A name such as `class_` or `aria_label` stands for `class` or `aria-label`."""
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(part if isinstance(part, Html) else html.escape(part) for part in content)
    return Html(f"<{name}{settings}>" + ("" if name == "input" else f"{inner}</{name}>"))


def bullets(lines: Iterable[str]) -> Html:
    items = [tag("li", line) for line in lines]
    return tag("ul", *items) if items else Html()


def terms(pairs: Iterable[tuple[str, str]]) -> Html:
    return tag("dl", *(part for term, meaning in pairs for part in (tag("dt", term), tag("dd", meaning))))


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
<script>{_KEEP_TOOLTIP}</script>
<script>{script}</script>
</body>
</html>
"""


def whole_page(
    title: str, body: Html, script: str, data: Mapping[str, object], rows: Iterable[str] = ()
) -> str:
    """`script` is the file that brings the page to life, with `DATA`, and `ROWS` from `as_script`."""
    folder = files("outof.views.page") / "static"
    names = ("page.css", "numerics.js", "charts.js", script)
    style, *scripts = ((folder / name).read_text("utf-8") for name in names)
    given = f"const DATA = {as_script({**data, 'theme': THEME})};\nconst ROWS = [{','.join(rows)}];"
    code = "\n".join(['"use strict";', given, *scripts])
    # A file's name may hold bytes that are no text.
    return page(title, style, body, code).encode(errors="replace").decode()
