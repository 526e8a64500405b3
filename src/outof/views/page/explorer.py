"""The page of `outof explore`: sliders for a prior, counts and a threshold, and what follows from them."""

from outof.checks import as_counts, as_probability
from outof.errors import InputError
from outof.inference.rates.priors import PriorLike, as_prior
from outof.views.formatting import PERCENT
from outof.views.page.figures import empty_chart
from outof.views.page.markup import Html, tag, whole_page

# The page works out its own tails, and these keep that instant and right to the digits shown.
_LARGEST_TOTAL, _SHAPES = 10**9, (0.01, 10**6)
_CURVES = ["Posterior", "Gaussian", "Prior", "Likelihood"]
_ANSWERS = {
    "mean": "Mean",
    "interval": "95% interval",
    "above": "Chance of a rate above the threshold",
    "impossible": "Chance of a rate below 0 or above 100%",
}


def explorer(count: float, total: float, prior: PriorLike, threshold: float) -> str:
    """The page, with its sliders at these values."""
    count, total = as_counts(count, total)
    shapes, (least, most) = as_prior(prior), _SHAPES
    if total > _LARGEST_TOTAL:
        raise InputError(
            f"The page takes a total of up to {_LARGEST_TOTAL:,}. For more, use outof posterior."
        )
    if not all(least <= shape <= most for shape in (shapes.alpha, shapes.beta)):
        raise InputError(f"The page draws the prior, so each of its shapes must be from {least} to {most:,}.")
    percent = float(f"{100 * as_probability('threshold', threshold):.12g}")
    controls = [
        _control("count", "Count", count, 0, _LARGEST_TOTAL, 1),
        _control("total", "Total", total, 0, _LARGEST_TOTAL, 1),
        _named_priors(),
        _control("alpha", "Prior events (alpha)", float(shapes.alpha), least, most, "any"),
        _control("beta", "Prior non-events (beta)", float(shapes.beta), least, most, "any"),
        _control("threshold", "Threshold, in %", percent, 0, 100, "any"),
    ]
    heads = tag(
        "tr", tag("td"), tag("th", "Posterior", class_="number"), tag("th", "Gaussian", class_="number")
    )
    answers = [
        tag(
            "tr",
            tag("th", title),
            *(tag("td", id=f"{way}-{name}", class_="number") for way in ("exact", "rough")),
        )
        for name, title in _ANSWERS.items()
    ]
    body = tag(
        "main",
        tag("h1", id="headline"),
        tag("p", id="why"),
        tag("noscript", tag("p", "This page needs scripts. Open it in a web browser.")),
        tag("div", id="density", class_="chart"),
        tag("p", id="spikes", class_="quiet"),
        # A browser that refilled the boxes after Back would leave them at odds with the figures.
        tag("form", *controls, class_="controls", autocomplete="off"),
        tag("p", id="fault", role="status"),
        tag("table", tag("thead", heads), tag("tbody", *answers), id="answers"),
        tag(
            "p",
            "The prior is what was believed before. The likelihood, scaled here to an area of 1, is what the "
            "counts alone say. The posterior is their product, and is shaded above the threshold. The "
            "Gaussian has the same mean and deviation. Try a count of 0, and watch it cross below zero.",
        ),
        class_="narrow",
    )
    data: dict[str, object] = {"chart": empty_chart(_CURVES, "Rate", PERCENT, 250)}
    return whole_page("Explore k out of n", body, "explore.js", data)


def _named_priors() -> Html:
    priors = {name: as_prior(name.lower()) for name in ("Uniform", "Jeffreys")}
    named = (tag("option", name, value=f"{prior.alpha:g},{prior.beta:g}") for name, prior in priors.items())
    other = tag("option", "The shapes below", value="", disabled="")
    return tag("div", tag("label", "Prior", for_="prior"), tag("select", *named, other, id="prior"))


def _control(name: str, title: str, value: float, least: float, most: float, step: object) -> Html:
    return tag(
        "div",
        tag("label", title, for_=name),
        tag("input", type="range", id=f"{name}-slider", aria_label=f"{title}, slider"),
        tag("input", type="number", id=name, value=f"{value:.15g}", min=least, max=f"{most:.15g}", step=step),
    )
