#!/usr/bin/env python3
"""Rewrite host/build/hot-code.txt, the functions that short commands use. Needs x86-64 and `nm`.

Usage: scripts/hot_code.py target/release/tapebox
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = "mkdir -p d; echo a > d/f; for f in d/*; do cat $f | grep -c a; done; ls -l $(find d)"
COMMAND = ["sh", "--cwd", "/tmp", "-c", SCRIPT]
LIST = Path(__file__).parent.parent / "host/build/hot-code.txt"
FUNCTION = re.compile(r"^(\S+) *\|(\w+)\|.*\| *FUNC\|.*\|\.text", re.MULTILINE)

TRACEME, PEEKUSER, POKEUSER, CONT, SETOPTIONS = 0, 3, 6, 7, 0x4200
TRACECLONE, EXITKILL, ANY_THREAD = 8, 1 << 20, 0x40000000
RIP = 16 * 8
BREAKPOINT = b"\xcc"

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


def functions(binary: str) -> dict[int, list[str]]:
    """The names at each offset. Some functions are merged, and have several."""
    listing = subprocess.check_output(["nm", "--format=sysv", binary], text=True)
    names: dict[int, list[str]] = {}
    for name, offset in FUNCTION.findall(listing):
        names.setdefault(int(offset, 16), []).append(name)
    return names


def entered(argv: list[str], offsets: list[int]) -> set[int]:
    """Run a command with a breakpoint, good for one stop, at each of these offsets."""
    pid = os.fork()
    if pid == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        ptrace(TRACEME, 0, 0, 0)
        os.execv(argv[0], argv)
    os.waitpid(pid, 0)
    ptrace(SETOPTIONS, pid, 0, TRACECLONE | EXITKILL)
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    base = next(int(line.split("-")[0], 16) for line in maps if line.endswith(argv[0]))
    memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
    original = {offset: os.pread(memory, 1, base + offset) for offset in offsets}
    for offset in offsets:
        os.pwrite(memory, BREAKPOINT, base + offset)
    seen: set[int] = set()
    thread = pid
    while True:
        ptrace(CONT, thread, 0, 0)
        thread, status = os.waitpid(-1, ANY_THREAD)
        if thread == pid and not os.WIFSTOPPED(status):
            return seen if status == 0 else sys.exit("the command failed")
        offset = ptrace(PEEKUSER, thread, RIP, 0) - len(BREAKPOINT) - base
        if status >> 8 == signal.SIGTRAP and offset in original:
            os.pwrite(memory, original[offset], base + offset)
            ptrace(POKEUSER, thread, RIP, base + offset)
            seen.add(offset)


def pattern(name: str) -> str:
    """A glob for a symbol, whatever hashes the next build gives it."""
    if name.startswith("_R"):
        return re.sub(r"Cs\w+?_", "Cs*_", name.split(".")[0])
    return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name)


def main(binary: str) -> None:
    names = functions(binary)
    with tempfile.TemporaryDirectory() as folder:
        argv = [binary, "--db", f"{folder}/agent.db", *COMMAND]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
        hot = entered(argv, list(names))
    patterns = {pattern(name) for offset in hot for name in names[offset]}
    LIST.write_text("".join(f"{line}\n" for line in sorted(patterns)))


if __name__ == "__main__":
    main(os.path.realpath(sys.argv[1]))
