"""Adds its two arguments, and writes the answer to a file in the working directory."""
import json
import sys

with open("sum.json", "w") as file:
    json.dump({"sum": int(sys.argv[1]) + int(sys.argv[2])}, file)
