"""Turns a kernel's object file into a function that Python can call, and says which processor it is for.

LLVM can load an object file anywhere, but takes longer to import than a million limits take to work out. On
x86-64 Linux, where a kernel needs only its own sections laid side by side, that is done here instead.
"""

import ctypes
import functools
import mmap
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from llvmlite.binding import TargetMachine

Code: TypeAlias = Callable[[int, int, int], int]
"""Takes a workspace's address, a number, and the address of a table of matrices. It releases the GIL."""
ENTRY = "outof_kernel"
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

# What the x86-64 psABI's levels add to the one before, as Linux names it. Code for a level runs on every
# processor of that level, so a container image need not be built on the kind of machine that runs it.
_V3 = "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"
_V4 = "avx512f avx512bw avx512cd avx512dq avx512vl"
_LEVELS = {"x86-64-v4": f"{_V3} {_V4}", "x86-64-v3": _V3}

# The records and constants of ELF-64, from the System V ABI and its x86-64 supplement.
_SECTION = [
    *(("name", "<u4"), ("type", "<u4"), ("flags", "<i8"), ("address", "<i8"), ("offset", "<i8")),
    *(("size", "<i8"), ("link", "<u4"), ("info", "<u4"), ("alignment", "<i8"), ("entry_size", "<i8")),
]
_SYMBOL = [
    ("name", "<u4"),
    ("info", "u1"),
    ("other", "u1"),
    ("section", "<u2"),
    ("value", "<i8"),
    ("size", "<i8"),
]
_RELOCATION = [("offset", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")]
_SHT_SYMTAB, _SHT_RELA, _SHF_WRITE, _SHF_ALLOC, _GLOBAL_FUNCTION = 2, 4, 1, 2, 0x12
_R_X86_64_PC32, _R_X86_64_PLT32 = 2, 4

# Machine code lasts only as long as the memory or the engine that holds it.
_HOLDERS: list[object] = []


@functools.cache
def processors() -> list[str]:
    """The kinds of processor whose code runs here, best first: a level, or else LLVM's name and features."""
    try:
        with open("/proc/cpuinfo", "rb") as details:  # noqa: PTH123
            flags = next((line for line in details if line.startswith(b"flags")), b"").decode().split()
    except OSError:
        flags = []
    if levels := [level for level, needs in _LEVELS.items() if set(needs.split()) <= set(flags)]:
        return levels
    from llvmlite import binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system.
        features = ""
    return [f"{llvm.get_host_cpu_name()} {features}"]


def target_machine(processor: str) -> "TargetMachine":
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target, (name, _, features) = llvm.Target.from_triple(llvm.get_process_triple()), processor.partition(" ")
    if processor in _LEVELS:
        return target.create_target_machine(name, opt=3, reloc="pic", codemodel="small")
    # These are the choices that Numba makes for its own code.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def load(code: bytes, processor: str) -> Code:
    """`code` must be whole and as `build` made it, since nothing here can tell if it is not."""
    linked = _link(code) if processor in _LEVELS else None
    return _PROTOTYPE(_map(*linked) if linked else _load_by_llvm(code, processor))


def _link(code: bytes) -> tuple[bytes, int] | None:
    """An image that runs at any address, and its entry's place. None if it needs anything outside."""
    start, count = int.from_bytes(code[40:48], "little"), int.from_bytes(code[60:62], "little")
    sections = np.frombuffer(code, _SECTION, count, start)
    contents = [code[at : at + size] for at, size in sections[["offset", "size"]].tolist()]
    image, places = bytearray(), np.full(count, -1)
    for at, (flags, alignment) in enumerate(sections[["flags", "alignment"]].tolist()):
        if flags & _SHF_WRITE:
            return None
        if flags & _SHF_ALLOC:
            image += bytes(-len(image) % max(alignment, 1))
            places[at] = len(image)
            image += contents[at]
    symbols = np.frombuffer(contents[sections["type"].tolist().index(_SHT_SYMTAB)], _SYMBOL)
    # A 32-bit word begins at every byte of this view.
    words: np.ndarray = np.ndarray(len(image) - 3, "<i4", image, strides=(1,))
    for at, (kind, target) in enumerate(sections[["type", "info"]].tolist()):
        if kind == _SHT_RELA and places[target] >= 0:
            entries = np.frombuffer(contents[at], _RELOCATION)
            wanted, sites = symbols[entries["symbol"]], places[target] + entries["offset"]
            is_relative = set(entries["type"].tolist()) <= {_R_X86_64_PC32, _R_X86_64_PLT32}
            if not (is_relative and wanted["section"].all()):
                return None
            words[sites] = places[wanted["section"]] + wanted["value"] + entries["addend"] - sites
    (entry,) = symbols[symbols["info"] == _GLOBAL_FUNCTION]
    return bytes(image), int(places[entry["section"]] + entry["value"])


def _map(image: bytes, entry: int) -> int:
    """The entry's address, in memory that can be run but no longer written."""
    assert sys.platform != "win32"
    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    memory.write(image)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    protect = ctypes.CDLL(None).mprotect
    if protect(ctypes.c_void_p(address), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC):
        raise PermissionError("This system does not let a process run code that it has loaded itself")
    _HOLDERS.append(memory)
    return address + entry


def _load_by_llvm(code: bytes, processor: str) -> int:
    from llvmlite import binding as llvm

    llvm.check_jit_execution()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(processor))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _HOLDERS.append(engine)
    address: int = engine.get_function_address(ENTRY)
    return address
