"""What a report's statistical terms and option names mean, for a reader who is not a statistician."""

import re

_TERMS = {
    "Interval": "The range in which the true value plausibly lies. Fewer cases give a wider range.",
    "Prior": "What is assumed before the counts are seen. It matters little where there are many cases.",
    "Posterior": "How plausible each value is, given both the prior and the counts.",
    "p-value": "How often luck alone would give a difference at least this large. Small means surprising.",
    "False discovery rate": "The share of the findings that are due to luck alone, on average.",
    "Overdispersion": "More variation in the counts than luck alone would give.",
    "Case mix": "How many of a group's cases were at high risk to begin with, and how many at low risk.",
    "Anytime-valid": "Said of a test that stays right however often its result is looked at.",
}
# Those whose names do not speak for themselves.
_OPTIONS = {
    "adjust": "Risk factors allowed for",
    "allow_totals": "Rows that look like totals are kept",
    "bins": "Ranges into which a numeric column is cut",
    "depth": "Most conditions in a slice",
    "drop": "Left out",
    "fdr": "False discovery rate",
    "keep": "Limited to",
    "level": "Probability that the limits hold",
    "method": "Method for the limits",
    "missing": "What is done with blank cells",
    "outliers": "The prior allows for outliers",
    "side": "Directions of interest",
    "skip_invalid": "Impossible rows are set aside",
    "threshold": "Compared with",
    "within": "Compared only within",
}


def terms_in(text: str) -> list[tuple[str, str]]:
    """Each term that the text uses, with its meaning."""
    return [(term, meaning) for term, meaning in _TERMS.items() if re.search(rf"(?i)\b{term}", text)]


def option_title(name: str) -> str:
    """The name stays in view, so that the analysis can be repeated."""
    return f"{_OPTIONS[name]} ({name})" if name in _OPTIONS else name
