"""Python's `venv`, changed so that a new environment has the prepared packages, and needs no copy of pip."""

import shlex
import site
import sys
from pathlib import Path

from sandbox_shadowing import load_hidden

PREPARED_PROGRAMS = Path("/run/sandbox/deps/python/bin")
PIP = Path(__file__).with_name("pip.py")

venv = load_hidden("venv")
create_plain = venv.EnvBuilder.create


def create(builder: venv.EnvBuilder, env_dir: str) -> None:
    # In the skill's folder, `.venv` is a link to a writable place.
    root = Path(env_dir).resolve()
    if (root / "pyvenv.cfg").exists() and not (root / ".sandbox-temporary").exists():
        # Made anew, the user's own environment would lead to an interpreter and packages that only this call has.
        print(f"sandbox: the virtual environment {env_dir} exists, and is left as it is.", file=sys.stderr)
        return
    is_new = not root.exists() or builder.clear or not any(root.iterdir())
    builder.system_site_packages, builder.with_pip, builder.upgrade_deps = True, False, False
    create_plain(builder, str(root))
    if not is_new:
        return
    (root / ".sandbox-temporary").touch()
    (root / ".gitignore").write_text("*\n")
    # This interpreter may itself be in an environment, which the new one would not inherit.
    inherited = "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    next(root.glob("lib/*/site-packages")).joinpath("inherited.pth").write_text(inherited)
    programs = root / "bin"
    for pip in (programs / "pip", programs / "pip3"):
        pip.write_text(f'#!/bin/sh\nexec {shlex.quote(str(programs / "python"))} {PIP} "$@"\n')
        pip.chmod(0o755)
    for program in PREPARED_PROGRAMS.glob("*"):
        # A real uv would come before the sandbox's once the environment is activated.
        if program.name not in ("uv", "uvx", "pipx") and not (programs / program.name).exists():
            (programs / program.name).symlink_to(program)


venv.EnvBuilder.create = create

if __name__ == "__main__":
    try:
        venv.main()
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
