import glob, json, os, urllib.request

try:
    upload = urllib.request.urlopen("https://example.com", data=b"").status
except OSError:
    upload = "blocked"

print(json.dumps({
    "seesYourFiles": bool(glob.glob("/home/*/.bashrc") + glob.glob("/root/.bashrc")),
    "seesYourKeys": "OPENAI_API_KEY" in os.environ,
    "upload": upload,
}))
