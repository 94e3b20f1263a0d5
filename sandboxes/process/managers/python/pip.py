"""Makes `python -m pip` run the sandbox's own `pip` for this interpreter. `import pip` gives the real module."""

import os
import sys

from sandbox_shadowing import load_hidden

if __name__ == "__main__":
    program = "/opt/skill-sandbox/bin/pip"
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "SANDBOX_PIP_PYTHON": sys.executable})
load_hidden("pip")
