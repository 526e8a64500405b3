"""From a picture's dictionary to an Altair chart, and from any chart to a file."""

import os
import re
from pathlib import Path
from typing import Any

from outof.errors import InputError
from outof.extras import require
from outof.plot.marks import THEME, UNSEEN, Spec
from outof.plot.pages import as_script, converter, page

alt = require("altair", "plot", "A picture")

_FORMATS = (".html", ".svg", ".png", ".pdf")
# Altair writes a chart into a script element as it stands, in a notebook too, and these would end that.
# An unseen word joiner after the bracket keeps them text.
_MARKUP = re.compile("<(?=/script|!--)", re.IGNORECASE)


class _Offline:
    def save(self, fp: Any, *arguments: Any, **options: Any) -> None:
        """As Altair's, whose options it takes. Given only a path, it is `outof.plot.save`."""
        is_path = isinstance(fp, str | os.PathLike) and Path(fp).suffix.lower() in _FORMATS
        if is_path and not arguments and not options:
            save(self, fp)
        else:
            alt.TopLevelMixin.save(self, fp, *arguments, **options)


class Layers(_Offline, alt.LayerChart):  # type: ignore[misc, name-defined]
    pass


class Panels(_Offline, alt.ConcatChart):  # type: ignore[misc, name-defined]
    pass


def as_chart(spec: Spec) -> Any:
    # Altair would check each piece as it is made, and then the whole again as it is drawn.
    with alt.utils.schemapi.debug_mode(False):
        return _built(_inert(spec))


def _built(spec: Spec) -> Any:
    parts = dict(spec)
    if "data" in parts:
        parts["data"] = alt.InlineData(**parts["data"])
    if "title" in parts:
        parts["title"] = alt.TitleParams(**parts["title"])
    if "concat" in parts:
        return Panels(**parts | {"concat": list(map(_built, parts["concat"]))})
    if "layer" in parts:
        return Layers(**parts | {"layer": list(map(_built, parts["layer"]))})
    return alt.Chart(**parts | {"encoding": alt.FacetedEncoding(**parts["encoding"])})


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _inert(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_inert, value))
    return _MARKUP.sub("<\u2060", value) if isinstance(value, str) and "<" in value else value


def save(chart: Any, path: str | os.PathLike[str]) -> None:
    destination = Path(path).expanduser()
    suffix = destination.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {destination}. End it in one of {', '.join(_FORMATS)}.")
    spec, vega = chart.to_dict(), converter("Saving a picture")
    own = spec.get("config", {})
    spec["config"] = THEME | {
        name: THEME[name] | part if isinstance(THEME.get(name), dict) else part for name, part in own.items()
    }
    if suffix != ".html":
        _drop_unseen(spec)
    if suffix == ".html":
        content = _page(spec).encode(errors="replace")
    elif suffix == ".svg":
        content = vega.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    elif suffix == ".png":
        content = vega.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
    else:
        content = vega.vegalite_to_pdf(spec, allowed_base_urls=[])
    draft = destination.with_name(f".outof-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(destination)
    except OSError as error:
        raise InputError(f"Cannot write {destination}. {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _drop_unseen(spec: Spec) -> None:
    """The points that only give tooltips would make up most of a still picture's file."""
    if "layer" in spec:
        spec["layer"] = [part for part in spec["layer"] if part.get("mark") != UNSEEN] or spec["layer"]
    for part in spec.get("concat", []):
        _drop_unseen(part)


def _page(spec: Spec) -> str:
    title = spec.get("title", "Chart")
    title = title.get("text", "Chart") if isinstance(title, dict) else title
    style = "#chart svg { max-width: 100%; height: auto; }"
    script = f'vegaEmbed("#chart", {as_script(spec)}, {{renderer: "svg", actions: false}});'
    return page(str(title), style, '<div id="chart"></div>', script)
