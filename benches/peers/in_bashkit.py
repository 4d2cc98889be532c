"""Times a script in bashkit, in this process. Usage: in_bashkit.py TREE SCRIPT REPEATS

Prints the median in seconds, and then the script's output.
"""

import statistics
import sys
import time
from pathlib import Path

import bashkit  # type: ignore[import-not-found, unused-ignore]

PLENTY = 10**8


def once(tree: Path, script: str) -> tuple[float, str]:
    """Loading the files is not timed."""
    shell = bashkit.Bash(max_commands=PLENTY, max_loop_iterations=PLENTY)
    for path in filter(Path.is_file, tree.rglob("*")):
        target = "/work" / path.relative_to(tree)
        shell.fs().mkdir(str(target.parent), recursive=True)
        shell.fs().write_file(str(target), path.read_bytes())
    started = time.perf_counter()
    output = shell.execute_sync(f"cd /work; {script}").stdout
    return time.perf_counter() - started, output


times, outputs = zip(
    *(once(Path(sys.argv[1]), sys.argv[2]) for _ in range(int(sys.argv[3])))
)
print(statistics.median(times))
print(outputs[-1], end="")
