"""From a picture's dictionary to an Altair chart, and from any chart to a file."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, cast

from outof.data.write.replacing import check_replaceable, replacing
from outof.errors import InputError
from outof.extras import require
from outof.views.charts.marks import THEME, UNSEEN, Spec
from outof.views.page.markup import as_script, page

if TYPE_CHECKING:
    import altair

alt = require("altair", "plot", "A picture")

_FORMATS = (".html", ".svg", ".png", ".pdf")
# Altair writes a chart into a script element as it stands, in a notebook too, and these would end that.
# An unseen word joiner after the bracket keeps them text.
_MARKUP = re.compile("<(?=/script|!--)", re.IGNORECASE)


class _Offline:
    def save(self, fp: object, *arguments: object, **options: object) -> None:
        """As Altair's, whose options it takes. Given only a path, it is `outof.plot.save`."""
        is_plain = not arguments and not options
        if is_plain and isinstance(fp, str | os.PathLike) and Path(fp).suffix.lower() in _FORMATS:
            save(cast("altair.TopLevelMixin", self), fp)
        else:
            alt.TopLevelMixin.save(self, fp, *arguments, **options)


class Layers(_Offline, alt.LayerChart):  # type: ignore[misc, name-defined]
    pass


class Panels(_Offline, alt.ConcatChart):  # type: ignore[misc, name-defined]
    pass


def as_chart(spec: Spec) -> "altair.LayerChart | altair.ConcatChart":
    # Altair would check each piece as it is made, and then the whole again as it is drawn.
    with alt.utils.schemapi.debug_mode(False):
        return cast("altair.LayerChart | altair.ConcatChart", _built(_inert(spec)))


def _built(spec: object) -> object:
    parts = dict(cast(Spec, spec))
    for name, kind in (
        # Altair copies a list again for each chart that holds it, and leaves a tuple as it is.
        ("data", lambda values: alt.InlineData(values=tuple(values))),
        ("title", alt.TitleParams),
        ("encoding", alt.FacetedEncoding),
    ):
        if isinstance(part := parts.get(name), dict):
            parts[name] = kind(**part)
    for name, kind in (("concat", Panels), ("layer", Layers)):
        if isinstance(part := parts.get(name), list):
            return kind(**parts | {name: list(map(_built, part))})
    return alt.Chart(**parts)


def _inert(value: object) -> object:
    if isinstance(value, dict):
        return {name: _inert(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_inert, value))
    return _MARKUP.sub("<\u2060", value) if isinstance(value, str) and "<" in value else value


def save(chart: "altair.TopLevelMixin", path: str | os.PathLike[str]) -> None:
    destination = Path(path).expanduser()
    suffix = destination.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {destination}. End it in one of {', '.join(_FORMATS)}.")
    spec, vega = chart.to_dict(), require("vl_convert", "plot", "Saving a picture")
    own = spec.get("config", {})
    spec["config"] = THEME | {
        name: usual | part if isinstance(usual := THEME.get(name), dict) else part
        for name, part in own.items()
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
    try:
        check_replaceable(destination)
        with replacing(destination) as sink:
            sink.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {destination}. {error.strerror or error}.") from None


def _drop_unseen(spec: Spec) -> None:
    """The points that only give tooltips would make up most of a still picture's file."""
    if isinstance(layers := spec.get("layer"), list):
        spec["layer"] = [part for part in layers if part.get("mark") != UNSEEN] or layers
    for part in cast(list[Spec], spec.get("concat", [])):
        _drop_unseen(part)


def _page(spec: Spec) -> str:
    title = spec.get("title", "Chart")
    title = title.get("text", "Chart") if isinstance(title, dict) else title
    style = "#chart svg { max-width: 100%; height: auto; }"
    script = f'vegaEmbed("#chart", {as_script(spec)}, {{renderer: "svg", actions: false}});'
    return page(str(title), style, '<div id="chart"></div>', script)
