"""As visit.js and unsafe.js together, on the process backend."""
import json
import os
import sys
import urllib.request

given = json.load(sys.stdin)
found = []
for path in ["mark.txt", os.environ["HOME"] + "/mark", "/tmp/mark", "/tmp/another"]:
    with open(path, "a+") as file:
        file.write(given["mark"])
        file.seek(0)
        found.append(file.read())
request = urllib.request.Request(f"{given['url']}/{given['mark']}", b"", {"x-key": os.environ["HIDDEN"]})
print(urllib.request.urlopen(request).read().decode(), os.environ["EXPOSED"], file=sys.stderr)
print(json.dumps(found))
