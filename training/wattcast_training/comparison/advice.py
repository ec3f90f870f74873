"""What to do, given a comparison."""

from collections.abc import Sequence
from statistics import fmean

from wattcast.runtime.manifest import NetworkSpec
from wattcast_training.comparison.run import CLASSIC, Contender

OVERFIT_RATIO = 1.15  # validation loss over training loss


def seed_spread(contenders: dict[str, Contender]) -> float:
    return max(contenders[CLASSIC["gru"]].spread, contenders[CLASSIC["lstm"]].spread)


def simplest_unbeaten(simplest_first: Sequence[Contender], spread: float) -> Contender:
    best = min(each.mae for each in simplest_first)
    return next(each for each in simplest_first if each.mae - best <= spread)


def advice(contenders: dict[str, Contender], spec: NetworkSpec) -> list[str]:
    spread = seed_spread(contenders)
    overall = simplest_unbeaten(list(contenders.values()), spread)
    gru, lstm = contenders[CLASSIC["gru"]], contenders[CLASSIC["lstm"]]
    cell = simplest_unbeaten([gru, lstm], spread)
    if cell is lstm:
        verdict = "LSTM. It beats the GRU by more than the spread."
    elif lstm.mae - gru.mae > spread:
        verdict = "GRU. It beats the LSTM by more than the spread, with fewer parameters."
    else:
        verdict = "GRU. The two are within the spread of each other, and it has fewer parameters."
    return [
        f"Recommended: {overall.name}, the simplest that no other beats by more than the spread between "
        f"seeds ({spread:.3g}).",
        f"Between the classic cells: {verdict}",
        _on_size(cell, overall, spread, spec),
    ]


def _on_size(cell: Contender, overall: Contender, spread: float, spec: NetworkSpec) -> str:
    training = fmean(fmean(run.training_loss[-max(run.step // 10, 1) :]) for run in cell.runs)
    validation = fmean(run.validation_loss[run.step] for run in cell.runs)
    if validation > OVERFIT_RATIO * training:
        return (
            f"A larger network is unlikely to help: the {cell.name} already has "
            f"{1 - training / validation:.0%} "
            "less error on its training data than on later data. More history would do more."
        )
    if cell.mae - overall.mae <= spread:
        return f"Nothing here beats the {cell.name} by more than the spread, so its size looks sufficient."
    return (
        f"The {cell.name} is not overfitting and trails {overall.name}, so more is worth a try: first "
        f"--steps, then --size {2 * spec.size}, then --layers {spec.layers + 1}."
    )
