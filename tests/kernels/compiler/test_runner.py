import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import outof
from outof import Beta, BetaBinomial, InputError
from outof.kernels.beta import draws, limits, probabilities, quantiles
from outof.kernels.beta import wald_wilson as scores
from outof.kernels.beta_binomial import mass as beta_binomial
from outof.kernels.compiler import jobs
from outof.kernels.compiler.lanes import CHUNK

KERNELS = (
    probabilities.tails,
    probabilities.densities,
    quantiles.quantiles,
    limits.limits,
    draws.draws,
    beta_binomial.logs,
    scores.score_limits,
)


def everything(size, seed=0):
    rng = np.random.default_rng(seed)
    a, b = 10 ** (rng.uniform(-1, 1, (2, size)) * rng.choice([1, 4, 13], size))
    belief, p = Beta(a, b), rng.random(size) ** rng.choice([1, 200], size)
    total = rng.integers(0, 300, size)
    count, x = rng.integers(0, total + 1), belief.rvs(rng=1)
    methods = (belief.pdf, belief.logpdf, belief.cdf, belief.sf, belief.logcdf, belief.logsf)
    return np.array(
        [
            *(method(at) for method in methods for at in (x, p)),
            *(belief.ppf(p), belief.isf(p), x, *belief.interval(0.9)),
            *(*outof.interval(count, total), *outof.interval(count, total, method="wilson")),
            BetaBinomial(total, a, b).logcdf(count),
        ]
    )


@pytest.mark.parametrize("size", [1, 7, 9, 5000])
def test_compiled_and_uncompiled_agree_to_the_last_bit(size, monkeypatch):
    with jobs.job_of(jobs.LARGE_JOB):
        compiled = everything(size)
    assert all(kernel._compiled for kernel in KERNELS)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    for kernel in KERNELS:
        monkeypatch.setattr(kernel, "_compiled", None)
    assert_array_equal(everything(size), compiled)
    assert not any(kernel._compiled for kernel in KERNELS)


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    several = everything(jobs.MEDIUM_JOB)
    monkeypatch.setenv("OUTOF_THREADS", "1")
    assert_array_equal(everything(jobs.MEDIUM_JOB), several)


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


@pytest.mark.parametrize("size", [0, 1, CHUNK, CHUNK + 1, 7 * CHUNK - 1])
def test_chunks_cover_each_element_once(size):
    visits = np.zeros(size)
    jobs.in_chunks(lambda part: np.add(visits[part], 1, out=visits[part]), size)
    assert_array_equal(visits, np.ones(size))


def test_an_error_in_any_chunk_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        jobs.in_chunks(lambda part: 1 / (part.start - 5 * CHUNK), 9 * CHUNK)


def test_callers_threads_do_not_share_a_workspace():
    with jobs.job_of(jobs.LARGE_JOB):
        expected = [everything(2000, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(everything, [2000] * 8, range(8))), expected)


def _compare_in_child(count, expected):
    assert_array_equal(outof.interval(count, 10**6), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*fork.*:RuntimeWarning")
def test_threads_work_after_a_fork():
    count = np.arange(jobs.LARGE_JOB)
    child = multiprocessing.get_context("fork").Process(
        target=_compare_in_child, args=(count, outof.interval(count, 10**6))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_only_a_real_compile_is_announced(tmp_path):
    script = (
        "import outof; from outof.kernels.compiler.jobs import announcing_compiles\n"
        "with announcing_compiles(lambda: print('wait')): outof.interval(range(10**6), 10**6, method='wald')"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
        for _ in "12"
    ]
    assert [run.stdout.split() for run in runs] == [[b"wait"], []]


def test_a_loop_of_small_jobs_takes_a_kernel_from_the_cache_but_does_not_wait_for_a_compile(tmp_path):
    script = (
        "import outof; from outof.kernels.beta import wald_wilson as scores\n"
        "scores.score_limits._seconds_uncompiled = {}\n"
        "outof.interval(3, 10, method='wald'); print(scores.score_limits._compiled is not None)"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    spent = [jobs.PATIENCE_SECONDS * 2, jobs.COLD_PATIENCE_SECONDS * 2, jobs.PATIENCE_SECONDS * 2]
    runs = [subprocess.check_output([sys.executable, "-c", script.format(s)], env=environment) for s in spent]
    assert [run.strip() for run in runs] == [b"False", b"True", b"True"]


def test_a_medium_job_waits_for_a_compile_only_when_it_keeps_coming(tmp_path):
    script = (
        "import numpy, outof; from outof.kernels.beta.wald_wilson import score_limits\n"
        "for _ in range(4):\n"
        "    outof.interval(numpy.arange(250_000), 10**6, method='wald'); print(bool(score_limits._compiled))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in "12")
    assert (cold.split(), warm.split()) == ([b"False"] * 3 + [b"True"], [b"True"] * 4)
