"""Describes the sandbox's own Python packages for the install program.

`check` reads requirements as JSON, and says whether they are already satisfied. It must work before uv may be downloaded.
`placeholders DIR` writes an empty copy of each package into DIR, so that uv treats it as installed.
`describe` says where Python looks for the packages of `pip install --user`.
"""

import importlib
import json
import operator
import os
import platform
import re
import site
import sys
from importlib import metadata

COMPARISONS = {"==": operator.eq, "!=": operator.ne, ">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
# uv refuses a whole directory if one version in it is invalid, as some of Debian's are.
VALID_VERSION = re.compile(r"(\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z\d.]+)?$")


def normalize(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def import_first(*names):
    for name in names:
        try:
            return importlib.import_module(name)
        except ImportError:
            pass
    return None


def list_installed():
    """Of two packages with one name, Python imports the first."""
    found = {}
    for package in metadata.distributions():
        found.setdefault(normalize(package.metadata.get("Name") or ""), package)
    found.pop("", None)
    return found


def matches(version, specifiers):
    """Compares versions that consist of numbers. Returns None for any other."""
    for clause in filter(None, specifiers.replace(" ", "").split(",")):
        parts = re.match(r"([=!<>~]=|[<>])(\d+(?:\.\d+)*)(\.\*)?$", clause)
        if not parts or not re.match(r"\d+(\.\d+)*$", version):
            return None
        sign, bound, wildcard = parts.groups()
        have, want = ([int(number) for number in text.split(".")] + [0] * 8 for text in (version, bound))
        length = bound.count(".") + 1 if wildcard else 8
        if sign == "~=":
            sign, prefix = ">=", bound.count(".")
            if have[:prefix] != want[:prefix]:
                return False
        if not COMPARISONS[sign](have[:length], want[:length]):
            return False
    return True


def is_satisfied(lines, installed):
    library = import_first("packaging.requirements", "pip._vendor.packaging.requirements")
    if not library:
        # Extras and markers cannot be evaluated, so a line that has them counts as missing.
        split = (re.match(r"([\w.-]+)(.*)", line).groups() for line in lines)
        return all(normalize(name) in installed and matches(installed[normalize(name)].version, rest) for name, rest in split)
    pending = [(line, "") for line in lines]
    seen = set(pending)
    for line, extra in pending:
        requirement = library.Requirement(line)
        if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
            continue
        package = installed.get(normalize(requirement.name))
        if not package or not requirement.specifier.contains(package.version, prereleases=True):
            return False
        needed = {(text, name) for text in package.requires or [] for name in ["", *requirement.extras]}
        pending.extend(needed - seen)
        seen |= needed
    return True


def check():
    job = json.load(sys.stdin)
    version = platform.python_version()
    try:
        satisfied = is_satisfied([line.split(" --hash")[0] for line in job["requirements"]], list_installed())
    except Exception:
        # uv will say what is wrong with the requirement.
        satisfied = False
    pip = import_first("pip._internal.models.index")
    return {
        "version": version,
        "isSatisfied": satisfied,
        "unmet": [specifiers for specifiers in job["requiresPython"] if matches(version, specifiers) is False],
        "pipDefaults": pip and {"index": pip.PyPI.simple_url, "files": f"https://{pip.PyPI.file_storage_domain}/"},
    }


def write_placeholders(target):
    versions = {name: package for name, package in list_installed().items() if VALID_VERSION.match(package.version or "")}
    for name, package in versions.items():
        fields = [("Metadata-Version", "2.1"), ("Name", name), ("Version", package.version)]
        fields += [("Provides-Extra", extra) for extra in package.metadata.get_all("Provides-Extra") or []]
        fields += [("Requires-Dist", line) for line in package.requires or []]
        folder = f"{name.replace('-', '_')}-{package.version}.dist-info"
        files = {"METADATA": "".join(f"{key}: {value}\n" for key, value in fields), "PLACEHOLDER": ""}
        files["RECORD"] = "".join(f"{folder}/{file},,\n" for file in [*files, "RECORD"])
        os.mkdir(os.path.join(target, folder))
        for file, text in files.items():
            with open(os.path.join(target, folder, file), "w", encoding="utf-8") as stream:
                stream.write(text)
    return {name: package.version for name, package in versions.items()}


def describe():
    is_closed_venv = sys.prefix != sys.base_prefix and sys.base_prefix not in site.PREFIXES
    return {"userSite": os.path.relpath(site.getusersitepackages(), site.getuserbase()), "readsUserSite": not is_closed_venv}


print(json.dumps({"check": check, "placeholders": write_placeholders, "describe": describe}[sys.argv[1]](*sys.argv[2:])))
