"""Makes chosen fits go wrong. Python loads it in each worker whose PYTHONPATH has this folder.

A file in $MISHAPS, named after a model's spatial term, says what befalls that model's fit.
One named like `icar-fold-1` does so for a refit with counts held out.
"""

import os
import signal
import sys
import time
from pathlib import Path


def _befall(order, checkpoint):
    mishap, _, amount = order.read_text().partition(" ")
    with open(f"{order}.starts", "a") as starts:
        print(os.getpid(), file=starts)
    if mishap == "raise":
        raise ZeroDivisionError("planted")
    if mishap == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if mishap == "swell":
        ballast = b"x" * int(amount)
        time.sleep(60)
        del ballast
    while mishap == "hold" and order.exists():
        time.sleep(0.05)
    while mishap == "last" and (seconds := int(checkpoint.get("seconds", 0))) < int(amount):
        time.sleep(1)
        checkpoint["seconds"] = b"%d" % (seconds + 1)


def _plant():
    from covidst_dist.scoring import evaluate as module
    from covidst_dist.scoring import held_out

    real, real_score = module.evaluate, held_out.score_held_out

    def evaluate(model, panel, seed=0, checkpoint=None):
        order = Path(os.environ["MISHAPS"], model.space)
        if order.exists():
            _befall(order, checkpoint)
        return real(model, panel, seed, checkpoint)

    def score_held_out(model, panel, split, training, checkpoint=None):
        order = Path(os.environ["MISHAPS"], f"{model.space}-fold-{split.fold}")
        if order.exists():
            _befall(order, checkpoint)
        return real_score(model, panel, split, training, checkpoint)

    module.evaluate, held_out.score_held_out = evaluate, score_held_out


if "covidst_dist.sweep.processes.worker" in sys.orig_argv:
    _plant()
