"""Prints, as JSON, where this interpreter finds and installs packages, and its values for environment markers."""

import json
import os
import platform
import site
import sys
import sysconfig
from importlib.machinery import PathFinder

runtime = os.path.dirname(__file__)
search_path = [path for path in sys.path if not path.startswith(runtime)]
# The usual interpreter may itself be in a virtual environment, which is then read-only.
is_virtual = sys.prefix != sys.base_prefix and os.access(sys.prefix, os.W_OK)
user_base = {"userbase": os.path.expanduser("~/.local")}
paths = sysconfig.get_paths() if is_virtual else sysconfig.get_paths("posix_user", user_base)
system = os.uname()

description = {
    "executable": sys.executable,
    "searchPath": search_path,
    "siteDir": paths["purelib"],
    "binDir": paths["scripts"],
    "userSite": os.path.relpath(site.getusersitepackages(), site.getuserbase()),
    "readsUserSite": sys.prefix == sys.base_prefix or sys.base_prefix in site.PREFIXES,
    "hasPip": PathFinder.find_spec("pip", search_path) is not None,
    "markers": {
        "python_version": "%d.%d" % sys.version_info[:2],
        "python_full_version": platform.python_version(),
        "implementation_name": sys.implementation.name,
        "implementation_version": "%d.%d.%d" % sys.implementation.version[:3],
        "platform_python_implementation": platform.python_implementation(),
        "os_name": os.name,
        "sys_platform": sys.platform,
        "platform_system": system.sysname,
        "platform_release": system.release,
        "platform_version": system.version,
        "platform_machine": system.machine,
    },
}
print(json.dumps(description))
