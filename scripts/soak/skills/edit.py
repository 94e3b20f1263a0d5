"""Changes its working directory in every way: it rewrites a file, deletes one, and creates several in new folders."""
import json
import os
import sys

mark = json.load(sys.stdin)["mark"]
with open("rows.txt", "r+") as file:
    rows = file.read()
    file.seek(0)
    file.write(rows.upper() + mark)
os.remove("old.txt")
for index in range(8):
    os.makedirs(f"parts/{index % 2}", exist_ok=True)
    with open(f"parts/{index % 2}/{index}.txt", "w") as file:
        file.write(mark * 4**index if index < 7 else "")
print(json.dumps(mark))
