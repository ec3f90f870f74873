"""Choose which notes to show, where many meters or groups each have their own."""

from collections.abc import Callable, Mapping

LISTED_NOTES = 8


def commonest_notes(counts: Mapping[str, int], everyone: int, whose: Callable[[str], str]) -> list[str]:
    """Give the notes that hold for `everyone`, and then the commonest others, each with `whose` it is."""
    shared = [note for note, count in counts.items() if count == everyone]
    others = sorted((note for note in counts if note not in shared), key=lambda note: -counts[note])
    return shared + [f"For {whose(note)}: {note}" for note in others[:LISTED_NOTES]]
