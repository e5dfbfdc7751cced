import os
import time

from pyfa.errors import UserError


def weigh(total, iteration, control, number):
    """Leaves a trace of each call, and waits for as long as the test holds its iteration."""
    with (control / "calls").open("a") as calls:
        calls.write(f"{iteration} {os.getpid()}\n")
    while (control / f"hold{iteration}").exists():
        time.sleep(0.02)
    if number < 0:
        raise UserError(f"{number} is negative")
    return number / (1 + total)
