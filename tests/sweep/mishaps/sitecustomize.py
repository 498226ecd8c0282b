"""Makes chosen fits go wrong. Python loads it in each worker whose PYTHONPATH has this folder.

A file in $MISHAPS, named after a model's spatial term, says what befalls that model's fit.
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

    real = module.evaluate

    def evaluate(model, panel, seed=0, checkpoint=None):
        order = Path(os.environ["MISHAPS"], model.space)
        if order.exists():
            _befall(order, checkpoint)
        return real(model, panel, seed, checkpoint)

    module.evaluate = evaluate


if "covidst_dist.sweep.processes.worker" in sys.orig_argv:
    _plant()
