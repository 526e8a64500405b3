"""Derive every table of coefficients that the kernels use, and write `kernels/special/coefficients.py`.

Run `python scripts/make_coefficients.py`; it takes under a minute.

The expansions share one notation. With m = a / (a + b), eps^2 = 1/a + 1/b, e = eps (1 - 2m) and
r = 1 / (a + b), write x = m + m (1 - m) eps G and Q = 1 + e G - r G^2. A series is a list whose k-th item
holds the terms e^(k - 2j) r^j z^n, as {(j, n): exact coefficient}.
"""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb
from pathlib import Path

import mpmath as mp

Term = dict[tuple[int, int], Fraction]
Series = list[Term]

TARGET = Path(__file__).parents[1] / "src/outof/kernels/special/coefficients.py"
ONE: Term = {(0, 0): Fraction(1)}
Z: Term = {(0, 1): Fraction(1)}


def add(*terms: Term) -> Term:
    total: Term = defaultdict(Fraction)
    for term in terms:
        for key, value in term.items():
            total[key] += value
    return {key: value for key, value in total.items() if value}


def times(term: Term, factor: int = 1, r: int = 0, z: int = 0) -> Term:
    return {(j + r, n + z): factor * value for (j, n), value in term.items()}


def derivative(term: Term) -> Term:
    return {(j, n - 1): n * value for (j, n), value in term.items() if n}


def product(left: Series, right: Series, order: int) -> Term:
    """One order of a product, from as much of each factor as is known."""
    total: Term = defaultdict(Fraction)
    for k in range(max(0, order - len(right) + 1), min(order + 1, len(left))):
        for (j1, n1), v1 in left[k].items():
            for (j2, n2), v2 in right[order - k].items():
                total[j1 + j2, n1 + n2] += v1 * v2
    return total


def quotient(top: Series, bottom: Series) -> Series:
    """Divide by a series that starts with 1."""
    result: Series = []
    for k in range(len(bottom)):
        result.append(add(top[k] if k < len(top) else {}, times(product(result, bottom, k), -1)))
    return result


def q_term(g: Series, k: int) -> Term:
    return add(g[k - 1], times(product(g, g, k - 2), -1, r=1))


def quantile_series(orders: int) -> tuple[Series, Series]:
    """G and Q as functions of the normal quantile z, from Q G'' = G' (G' (G + e - 2 r G) - z Q)."""
    g, q, slope, curve, pull, bracket = [Z], [ONE], [ONE], [{}], [Z], [{}]
    for k in range(1, orders):
        q.append(q_term(g, k))
        pull.append(ONE if k == 1 else times(g[k - 2], -2, r=1))
        bracket.append(add(product(slope, pull, k), times(q[k], -1, z=1)))
        # What is known so far equals G_k'' - z G_k' - G_k; solve from the highest power down.
        known = defaultdict(Fraction, add(product(slope, bracket, k), times(product(q, curve, k), -1)))
        term: Term = {}
        for n in range(k + 1, -1, -2):
            for j in range(k // 2 + 1):
                term[j, n] = -known[j, n] / (n + 1)
                known[j, n - 2] -= n * (n - 1) * term[j, n]
        g.append(term)
        slope.append(derivative(term))
        curve.append(derivative(slope[k]))
        pull[k] = add(pull[k], term)
        bracket[k] = add(bracket[k], term, times(slope[k], z=1))
    return g, q


def logit_series(orders: int) -> Series:
    """H, where logit x = logit m + eps H, from dH = dG / Q."""
    g, q = quantile_series(orders)
    # H is the integral of 1 / (1 + e G - r G^2) over G; `weights` is the series of that integrand.
    weights = quotient([ONE], [ONE, ONE, times(ONE, -1, r=1)] + [{}] * (orders - 3))
    h: Series = [{} for _ in q]
    power = g
    for k, weight in enumerate(weights):
        scaled = [{key: value / (k + 1) for key, value in weight.items()}]
        for order in range(k, orders):
            h[order] = add(h[order], product(scaled, power, order - k))
        power = [product(power, g, order) for order in range(orders)]
    return h


def temme_series(orders: int) -> list[list[Fraction]]:
    """The coefficients of z^1, z^2, ... in z / G, where z dz = G dG / Q.

    The k-th is eps^k (1 - 2m)^(k mod 2) times a polynomial in m (1 - m), which is what is returned.
    """
    g, slope = [Z], [ONE]
    for k in range(1, orders + 1):
        known = add(times(q_term(g, k), z=1), times(product(g, slope, k), -1))
        g.append({(j, n): value / (k + 2) for (j, n), value in known.items()})
        slope.append(derivative(g[k]))
    rows = []
    for k, term in enumerate(quotient([ONE], [times(term, z=-1) for term in g])):
        row = [Fraction(0)] * (k // 2 + 1)
        for (j, _), value in term.items():
            for i in range(k // 2 - j + 1):  # (1 - 2m)^2 = 1 - 4 m (1 - m)
                row[j + i] += value * comb(k // 2 - j, i) * (-4) ** i
        rows.append(row)
    return rows[1:]


def by_powers(series: Series) -> list[list[list[Fraction]]]:
    """[order k][power of r][power of z^2], after dividing the even orders by z."""
    return [
        [[term.get((j, n), Fraction(0)) for n in range((k + 1) % 2, k + 2, 2)] for j in range(k // 2 + 1)]
        for k, term in enumerate(series)
    ]


def fit(function: Callable, start: float, stop: float, top: int, bottom: int = 0) -> list[list[mp.mpf]]:
    """Numerator and denominator of the given degrees, by least relative error at Chebyshev nodes."""
    nodes = [start + (stop - start) * mp.sin(mp.pi * (i + 0.5) / 240) ** 2 for i in range(120)]
    values = [function(x) for x in nodes]

    def at(coefficients: Sequence[mp.mpf], x: mp.mpf) -> mp.mpf:
        return mp.fsum(c * x**k for k, c in enumerate(coefficients))

    below = [mp.mpf(1)]
    for _ in range(8 if bottom else 1):
        rows, right = [], []
        for x, value in zip(nodes, values, strict=True):
            weight = 1 / (value * at(below, x))
            row = [x**k for k in range(top + 1)] + [-value * x**k for k in range(1, bottom + 1)]
            rows.append([weight * item for item in row])
            right.append(weight * value)
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(right))[0])
        above, below = solution[: top + 1], [mp.mpf(1), *solution[top + 1 :]]
    error = max(abs(at(above, x) / at(below, x) / v - 1) for x, v in zip(nodes, values, strict=True))
    print(f"{function.__name__}: relative error {mp.nstr(error, 2)}")
    return [above, below]


def atanh_rest(square: mp.mpf) -> mp.mpf:
    return 2 * (mp.atanh(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def exp_rest(x: mp.mpf) -> mp.mpf:
    return (mp.expm1(x) - x) / x**2


def gamma_rest(a: mp.mpf) -> mp.mpf:
    return (mp.rgamma(1 + a) - 1) / (a * (1 - a))


def stirling_ratio(inverse: mp.mpf) -> mp.mpf:
    a = 1 / inverse
    return mp.exp((a - 0.5) * mp.log(a) - a - mp.loggamma(a))


def mills_ratio(z: mp.mpf) -> mp.mpf:
    return mp.ncdf(-z) / mp.npdf(z)


def normal_gap(root: mp.mpf) -> mp.mpf:
    return root - mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + root**2 / 2, root - 1 / root)


def literal(table: Sequence) -> str:
    items = [literal(item) if isinstance(item, list) else repr(float(item)) for item in table]
    return "(" + ", ".join(items) + ("," if len(items) == 1 else "") + ")"


def main() -> None:
    mp.mp.dps = 80
    bernoulli = [mp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) for k in range(1, 10)]
    tables = {
        "ATANH": (
            "(2 atanh(s) - 2s) / s^3 in powers of s^2, for |s| <= 0.21",
            fit(atanh_rest, 0, 0.045, 8)[0],
        ),
        "EXP": ("(exp(x) - 1 - x) / x^2, for |x| <= 0.35", fit(exp_rest, -0.35, 0.35, 10)[0]),
        "GAMMA": ("(1 / Gamma(1 + a) - 1) / (a (1 - a)), for a in [0, 1]", fit(gamma_rest, 0, 1, 14)[0]),
        "STIRLING": (
            "a^(a - 1/2) exp(-a) / Gamma(a) as a ratio of polynomials in 1/a, for a >= 1",
            fit(stirling_ratio, 0, 1, 8, 8),
        ),
        "ROUGH_STIRLING": ("The same, to ten digits", fit(stirling_ratio, 0, 1, 4, 4)),
        "STIRLING_SERIES": (
            "a times the remainder of Stirling's log Gamma(a), in powers of 1/a^2",
            bernoulli,
        ),
        "MILLS": (
            "The normal tail over the density, as a ratio, for z in [0, 12]",
            fit(mills_ratio, 0, 12, 8, 9),
        ),
        "NORMAL_GAP": (
            "Roughly, w - z as a ratio in w = sqrt(-2 log p), where z leaves the normal tail p <= 1/2",
            fit(normal_gap, 1.17, 39, 3, 3),
        ),
        "TEMME": ("[order - 1][power of m (1 - m)] of z / G", temme_series(22)),
        "LOGIT_SERIES": ("[order][power of r][power of z^2] of H", by_powers(logit_series(6))),
        "QUANTILE_SERIES": ("[order][power of r][power of z^2] of G", by_powers(quantile_series(32)[0])),
    }
    parts = ['"""Made by scripts/make_coefficients.py, which explains the notation. Lowest power first."""']
    parts.append("# fmt: off")
    for name, (meaning, table) in tables.items():
        code = textwrap.fill(
            f"{name} = {literal(table)}", 110, subsequent_indent="    ", break_on_hyphens=False
        )
        parts.append(f"# {meaning}.\n{code}")
    TARGET.write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
