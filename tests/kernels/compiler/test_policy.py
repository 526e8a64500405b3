"""The clock is the tests' own: an element costs a microsecond through NumPy, and a compile costs a second."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest

from outof.kernels.beta.wald_wilson import score_settings
from outof.kernels.compiler import build, jobs, policy

MILLION = 1_000_000


@pytest.fixture
def run(new_kernel, wald_code, monkeypatch):
    """Runs jobs of these sizes as one process, and returns its seconds and how many compiles it announced."""
    clock = SimpleNamespace(now=1.0, thread_time=lambda: clock.now, perf_counter=lambda: clock.now)

    def compile_slowly(*arguments):
        clock.now += 1
        return wald_code

    monkeypatch.setenv("OUTOF_THREADS", "1")
    monkeypatch.setattr(policy, "time", clock)
    monkeypatch.setattr(policy, "price_of", lambda function: 1.0)
    monkeypatch.setattr(build, "build", compile_slowly)

    def process(*sizes, slow_until=np.inf):
        kernel, start, announced = new_kernel(), clock.now, []
        function = kernel.function

        def gaussian_limits(work, n):
            clock.now += 1e-6 * np.count_nonzero(work.count[:n] < slow_until)
            return function(work, n)

        gaussian_limits.__module__, kernel.function = function.__module__, gaussian_limits
        with jobs.announcing_compiles(lambda: announced.append(True)):
            for size in sizes:
                count = np.arange(size)
                lower, upper = kernel(count, 1e7, settings=score_settings(0.025, False))
                assert abs((lower + upper)[::999] / 2 - count[::999] / 1e7).max() < 1e-15
        return clock.now - start, len(announced)

    return process


@pytest.mark.parametrize(
    "sizes",
    [[300_000], [MILLION], [1_200_000], [3 * MILLION], [30_000] * 40, [30_000] * 170, [900_000] * 3],
    ids=lambda sizes: f"{len(sizes)} of {sizes[0]}",
)
def test_a_first_run_is_at_most_a_fifth_slower_than_numpy(run, sizes):
    assert run(*sizes)[0] <= 1.2 * sum(sizes) / MILLION


def test_a_job_that_repays_the_compile_gets_it_early(run):
    seconds, announced = run(4 * MILLION)
    assert (seconds < 1.3, announced) == (True, 1)


def test_a_long_loop_of_small_jobs_ends_up_compiled(run):
    assert run(*[30_000] * 300) == (pytest.approx(6, abs=0.05), 1)


def test_slow_groups_at_the_start_are_not_taken_for_the_whole(run):
    assert run(2 * MILLION, slow_until=300_000) == (pytest.approx(0.3), 0)


@pytest.mark.parametrize(("size", "payer"), [(300_000, 3), (30_000, 34)])
def test_a_repeated_run_pays_once_its_losses_would_have(run, size, payer):
    runs = [run(size) for _ in range(payer + 9)]
    (paid,) = [at for at, (_, announced) in enumerate(runs) if announced]
    assert payer <= paid <= 1.2 * payer + 1
    assert set(runs[paid + 1 :]) == {(0, 0)}


def test_a_tiny_job_neither_writes_nor_pays(run, folder):
    run(100)
    assert not folder.exists()
    run(30_000)
    next(folder.glob("*.lost")).write_bytes(b"." * 10_000)
    assert run(100)[1] == 0


def test_a_compile_that_cannot_be_kept_is_not_paid_for_at_every_run(run, monkeypatch):
    monkeypatch.setattr(policy.Entry, "keep", lambda entry, code: None)
    assert 2 <= sum(run(300_000)[1] for _ in range(12)) <= 4


def test_a_compile_that_fails_leaves_the_job_to_numpy(run, monkeypatch):
    monkeypatch.setattr(build, "build", lambda *arguments: 1 / 0)
    assert run(2 * MILLION, 2 * MILLION) == (pytest.approx(4), 1)


def test_nothing_is_compiled_where_that_is_ruled_out(run, monkeypatch, folder):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert (run(2 * MILLION)[1], folder.exists()) == (0, False)
    monkeypatch.delenv("NUMBA_DISABLE_JIT")
    with jobs.without_compiling():
        assert run(2 * MILLION)[1] == 0


def test_a_program_hears_of_a_compile_through_the_logger(caplog):
    jobs.ANNOUNCE.get()()
    ((name, level, message),) = caplog.record_tuples
    assert (name, level, "outof compile" in message) == ("outof", logging.WARNING, True)
