import json
import sys

print(json.dumps({"sum": int(sys.argv[1]) + int(sys.argv[2])}))
