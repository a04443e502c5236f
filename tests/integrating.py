"""Runs the backend of docs/integrating.md against a service, with a simulated sensor. The argument is the binary."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import backend
import jwt
import requests


def sensor(behaviour):
    def film(challenge):
        done_at = time.monotonic() + challenge["duration_s"]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "challenge.json").write_text(json.dumps(challenge))
            simulate = f"simulate sequence eye --challenge challenge.json --behaviour {behaviour} --format pgm --seed 1"
            subprocess.run([sys.argv[1], *simulate.split()], cwd=folder, check=True)
            frames = [path.read_bytes() for path in sorted(Path(folder, "eye").glob("*.pgm"))]
        time.sleep(max(0, done_at - time.monotonic()))
        return frames, 30.0

    return film


def refusal(subject, behaviour):
    try:
        backend.live_iris(subject, sensor(behaviour))
    except backend.NotLive as error:
        return error.args[0]
    raise AssertionError("it was accepted")


receipts = []
real_post = requests.post


def post_and_lose_the_first_verdict(url, **arguments):
    reply = real_post(url, **arguments)
    if "receipt" in reply.json():
        receipts.append(reply.json()["receipt"])
        if len(receipts) == 1:
            raise requests.ConnectionError
    return reply


requests.post = post_and_lose_the_first_verdict
png, receipt = backend.live_iris("ann", sensor("live"))
assert png.startswith(b"\x89PNG") and receipts == [receipt, receipt]

assert refusal("bo", "print") != "too_many_attempts"
assert refusal("bo", "live") == "too_many_attempts"

header, _, signature = receipts[-1].split(".")
forged = f"{header}.{receipt.split('.')[1]}.{signature}"
try:
    jwt.decode(forged, backend.SIGNING_KEYS.get_signing_key_from_jwt(forged), algorithms=["EdDSA"])
except jwt.InvalidSignatureError:
    pass
else:
    raise AssertionError("a forged receipt was accepted")
