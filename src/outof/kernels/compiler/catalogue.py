"""Every kernel, for compiling them all ahead of their use."""

import pkgutil
from collections.abc import Callable
from importlib import import_module

from outof import kernels
from outof.errors import InputError
from outof.kernels.compiler import cache, loading
from outof.kernels.compiler.policy import Compilable, is_switched_off


def all_kernels() -> list[Compilable]:
    names = [module.name for module in pkgutil.walk_packages(kernels.__path__, "outof.kernels.")]
    modules = [import_module(name) for name in names if not name.startswith(__package__)]
    values = (value for module in modules for value in vars(module).values())
    return list(dict.fromkeys(value for value in values if isinstance(value, Compilable)))


def compile_all(progress: Callable[[float], None] = lambda share: None) -> tuple[int, list[str]]:
    """Fill the cache, telling `progress` what share is done. Returns how many were new, and where all are.

    On a processor with AVX-512 it also builds for those without, on which a container image may be run.
    """
    if is_switched_off():
        raise InputError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    wanted = [(kernel, processor) for processor in loading.processors() for kernel in all_kernels()]
    compiled, folders = set(), set()
    for done, (kernel, processor) in enumerate(wanted, 1):
        entry = kernel.entry(processor)
        if not entry.find():
            kernel.compile(processor)
            entry.clear_lost()
            compiled.add(kernel)
        if not (found := entry.find()):
            raise InputError(
                f"The compiled kernels cannot be written to {' or '.join(cache.folders())}. "
                "Set NUMBA_CACHE_DIR to a writable folder that has room, both now and for later runs."
            )
        loading.load(found[0], processor)
        folders.add(found[1])
        progress(done / len(wanted))
    return len(compiled), sorted(folders)
