"""How soon the default recipe and Yan et al.'s reach a validation Dice on Kvasir, from ImageNet weights.

The clock is the CPU time of training steps on one thread, so other work on the machine does not count.
Both recipes are checked every 500 examples.
"""

import tempfile
import time
from pathlib import Path

import torch
from common import machine, parser, print_table

import mucosa
from mucosa.data.dataset import open_dataset
from mucosa.training import loop
from mucosa.training.recipe import load_recipe

TARGET = 0.85


class Stop(Exception):
    pass


def race(dataset: Path, run: Path, name: str, every: int, limit_s: float) -> tuple[float, float]:
    """The seconds until the target or the limit, and the best Dice by then, on the recipe's own schedule."""
    recipe, validate = load_recipe(name), loop.validate
    examples = recipe.budget.epochs * len(open_dataset(dataset).split("train"))
    state = {"began": None, "checking": 0.0, "seconds": 0.0, "best": 0.0}

    def timed_validate(*arguments):
        paused = time.process_time()
        state["seconds"] = paused - state["began"] - state["checking"]
        result = validate(*arguments)
        state["best"] = max(state["best"], result[1])
        state["checking"] += time.process_time() - paused
        print(f"{name}: {state['seconds']:.0f} s, Dice {result[1]:.3f}", flush=True)
        if state["best"] >= TARGET or state["seconds"] >= limit_s:
            raise Stop
        return result

    def start_clock(task, done, total):
        if not task.startswith("Training"):
            state["began"] = time.process_time()

    loop.validate = timed_validate
    try:
        often = recipe.changed(budget={"checks": int(examples // every)})
        mucosa.train(dataset, run, recipe=often, progress=start_clock)
    except Stop:
        pass
    finally:
        loop.validate = validate
    return state["seconds"], state["best"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--patience", type=float, default=10, help="stop theirs at this many times ours")
    arguments = options.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        dataset = Path(scratch, "kvasir")
        mucosa.import_dataset([arguments.data / "kvasir-seg"], dataset)
        ours = race(dataset, Path(scratch, "ours"), "default", 500, float("inf"))
        theirs = race(dataset, Path(scratch, "theirs"), "yan2023", 500, arguments.patience * ours[0])
    print(machine(), end="\n\n")
    print_table(
        ["Recipe", "CPU seconds", "Best validation Dice", f"Reached {TARGET}", "Times ours"],
        [
            [
                name,
                f"{seconds:.0f}",
                f"{dice:.3f}",
                "yes" if dice >= TARGET else "no",
                f"{seconds / ours[0]:.1f}",
            ]
            for name, (seconds, dice) in {"`default`": ours, "`yan2023`": theirs}.items()
        ],
    )


if __name__ == "__main__":
    main()
