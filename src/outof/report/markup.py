"""HTML in which text is escaped unless it was made here."""

import html
from collections.abc import Iterable
from importlib.resources import files

from outof.plot.marks import THEME
from outof.plot.pages import as_script, page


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


def whole_page(title: str, body: Html, script: str, data: dict[str, object], rows: Iterable[str] = ()) -> str:
    """`script` is the file that brings the page to life, with `DATA`, and `ROWS` from `as_script`."""
    folder = files("outof.report") / "static"
    names = ("page.css", "numerics.js", "charts.js", script)
    style, *scripts = ((folder / name).read_text("utf-8") for name in names)
    given = f"const DATA = {as_script(data | {'theme': THEME})};\nconst ROWS = [{','.join(rows)}];"
    code = "\n".join(['"use strict";', given, *scripts])
    # A file's name may hold bytes that are no text.
    return page(title, style, body, code).encode(errors="replace").decode()
