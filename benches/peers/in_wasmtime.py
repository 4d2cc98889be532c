"""Times a program on wasmtime's own WASI, over the present directory, with nothing recorded.

Usage: in_wasmtime.py WASM ARGUMENT...
Prints the median of three runs in seconds. Compiling is not timed.
"""

import statistics
import sys
import time

import wasmtime  # type: ignore[import-not-found, unused-ignore]

engine = wasmtime.Engine()
module = wasmtime.Module.from_file(engine, sys.argv[1])
linker = wasmtime.Linker(engine)
linker.define_wasi()


def once() -> float:
    wasi = wasmtime.WasiConfig()
    wasi.argv = sys.argv[1:]
    wasi.preopen_dir(".", "/")
    store = wasmtime.Store(engine)
    store.set_wasi(wasi)
    started = time.perf_counter()
    start = linker.instantiate(store, module).exports(store)["_start"]
    assert isinstance(start, wasmtime.Func)
    start(store)
    return time.perf_counter() - started


print(statistics.median(once() for _ in range(3)))
