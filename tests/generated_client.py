"""Calls a service through the client that openapi-python-client made from its description.

The argument is the service's URL. The folder holds the client, and simulated captures in `eye`, `pair` and `trace.json`.
"""

import io
import json
import sys
from pathlib import Path

from generated import Client
from generated.api.models import list_
from generated.api.verify import (
    challenge,
    check,
    combined,
    inspect,
    pair,
    search,
    sequence,
    trace,
    verification,
)
from generated.models import (
    CheckForm,
    CombinedForm,
    ImageForm,
    PairForm,
    Problem,
    SequenceForm,
    TraceBody,
)
from generated.types import File


def call(operation, *arguments, **fields):
    answer = operation.sync(*arguments, client=Client(sys.argv[1], raise_on_unexpected_status=True), **fields)
    assert not isinstance(answer, Problem), answer
    return answer


def upload(content):
    return File(io.BytesIO(content), "file", "application/octet-stream")


def image(name):
    return upload(Path("pair", f"{name}.png").read_bytes())


pgms = [path.read_bytes() for path in sorted(Path("eye").iterdir())]
width, height = map(int, pgms[0].split()[1:3])
timing = {"fps": 30, "light_on_s": 0.5}

raw = SequenceForm(frame=[upload(pgm[-width * height :]) for pgm in pgms])
answer = call(sequence, body=raw, width=width, height=height, return_frames=True, detail=True, **timing)
assert answer.verdict == "live" and answer.best_frames[0].png and "shrank" in answer.detail.explanation.sentence
assert call(verification, answer.request_id).capture_digest == answer.capture_digest

samples = TraceBody.from_dict(json.loads(Path("trace.json").read_text()))
assert call(trace, body=samples, subject="p1").verdict == "live"
assert len(call(search, subject="p1").verifications) == 1

answer = call(pair, body=PairForm(image("center"), image("side")), model="simulated-rig", detail=True)
assert answer.verdict == "live" and answer.detail.chosen_pair == 0

both = CombinedForm(image("center"), image("side"), frame=[upload(pgm) for pgm in pgms])
assert call(combined, body=both, pair_model="simulated-rig", **timing).verdict == "live"

assert len(call(check, body=CheckForm(frame=[upload(pgm) for pgm in pgms]), fps=30).reflexes) == 1
assert call(inspect, body=ImageForm(image("side"))).pupil.r > 0
assert len(call(challenge).flashes) > 1
assert "reflex-default" in [model.name for model in call(list_)]
