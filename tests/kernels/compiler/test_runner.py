import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import outof
from outof import Beta, BetaBinomial, Gamma, GammaPoisson, InputError
from outof.kernels.beta.excess import beta_excess
from outof.kernels.compiler import jobs
from outof.kernels.compiler.catalogue import all_kernels
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.special.gamma_functions import rests


def everything(size, seed=0):
    rng = np.random.default_rng(seed)
    a, b = 10 ** (rng.uniform(-1, 1, (2, size)) * rng.choice([1, 4, 13], size))
    belief, p = Beta(a, b), rng.random(size) ** rng.choice([1, 200], size)
    total = rng.integers(0, 300, size)
    count, x = rng.integers(0, total + 1), belief.rvs(rng=1)
    methods = (belief.pdf, belief.logpdf, belief.cdf, belief.sf, belief.logcdf, belief.logsf)
    events = GammaPoisson(total, a, b)
    return np.array(
        [
            *(method(at) for method in methods for at in (x, p)),
            *(belief.ppf(p), belief.isf(p), x, *belief.interval(0.9)),
            *(*outof.interval(count, total), *outof.interval(count, total, method="wilson")),
            *(BetaBinomial(total, a, b).logcdf(count), BetaBinomial(total, a, b).rvs(rng=1)),
            *(events.logpmf(count), events.sf(count)),
            *(belief.gaussian().cdf(x), belief.gaussian().ppf(p), rests(a)[0]),
            *(Gamma(a, b).logpdf(x), Gamma(a, b).rvs(rng=1), *beta_excess(a, b, x)),
        ]
    )


@pytest.mark.parametrize("size", [1, 7, 9, 5000])
def test_compiled_and_uncompiled_agree_to_the_last_bit(size, monkeypatch):
    compiled = everything(size)
    assert sum(bool(kernel.code) for kernel in all_kernels()) >= 7
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    for kernel in all_kernels():
        monkeypatch.setattr(kernel, "code", None)
    assert_array_equal(everything(size), compiled)
    assert not any(kernel.code for kernel in all_kernels())


def test_matrices_of_any_strides_give_the_same_bits_both_ways(monkeypatch):
    belief = outof.Dirichlet([0.3, 1, 7])

    def results():
        x = belief.rvs(3001, rng=1)
        return [x.T[0], *(belief.logpdf(each) for each in (x, np.asfortranarray(x), x[::-1]))]

    compiled = results()
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    for kernel in all_kernels():
        assert kernel.code or not kernel.matrices
        monkeypatch.setattr(kernel, "code", None)
    assert_array_equal(results(), compiled)


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    several = everything(3 * CHUNK)
    monkeypatch.setenv("OUTOF_THREADS", "1")
    assert_array_equal(everything(3 * CHUNK), several)


def test_results_do_not_depend_on_neighbours():
    rng = np.random.default_rng(1)
    belief, p, order = Beta(*10 ** rng.uniform(-3, 5, (2, 3000))), rng.random(3000), rng.permutation(3000)
    x = belief.ppf(p)
    assert_array_equal(belief[order].ppf(p[order]), x[order])
    assert_array_equal(belief[order].sf(x[order]), belief.sf(x)[order])
    assert [belief[i].ppf(p[i]) for i in range(30)] == x[:30].tolist()
    assert [belief[i].interval() for i in range(30)] == list(zip(*belief[:30].interval(), strict=True))


def test_the_cap_on_threads_holds(monkeypatch):
    seen = set()
    monkeypatch.setenv("OUTOF_THREADS", "1")
    jobs.in_chunks(lambda part: seen.add(threading.get_ident()), 50 * CHUNK)
    assert seen == {threading.get_ident()}


@pytest.mark.parametrize("cap", ["0", "-2", "two", "1.5"])
def test_a_senseless_cap_is_refused(cap, monkeypatch):
    monkeypatch.setenv("OUTOF_THREADS", cap)
    with pytest.raises(InputError, match="OUTOF_THREADS"):
        jobs.thread_count()


@pytest.mark.parametrize("size", [0, 1, CHUNK, CHUNK + 1, 7 * CHUNK - 1, 21 * CHUNK + 1])
def test_chunks_cover_each_element_once(size):
    visits = np.zeros(size)
    jobs.in_chunks(lambda part: np.add(visits[part], 1, out=visits[part]), size)
    assert_array_equal(visits, np.ones(size))


def test_an_error_in_any_chunk_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        jobs.in_chunks(lambda part: 1 / (part.start - 5 * CHUNK), 9 * CHUNK)


def test_callers_threads_do_not_share_a_workspace():
    expected = [everything(2000, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(everything, [2000] * 8, range(8))), expected)


def _compare_in_child(count, expected):
    assert_array_equal(outof.interval(count, 10**6), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*fork.*:RuntimeWarning")
def test_threads_work_after_a_fork():
    count = np.arange(4 * CHUNK)
    child = multiprocessing.get_context("fork").Process(
        target=_compare_in_child, args=(count, outof.interval(count, 10**6))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
