"""An assistant's daily notes in memory/: a case's own lines among routine ones."""

from datetime import date, timedelta
from pathlib import Path

_ROUTINE = [
    "Looked up the weather for the weekend: dry on Saturday, wet on Sunday.",
    "Converted a cake recipe to a {n} cm tin.",
    "Summarised a long article about heat pumps.",
    "Added washing-up liquid and {n} stamps to the shopping list.",
    "Found the opening hours of the recycling centre.",
    "Helped with a crossword clue. The answer was 'isthmus'.",
    "Set a timer for the bread, {n} minutes.",
    "Suggested three films for the evening. They chose the one about the beekeeper.",
    "Explained the difference between the two broadband offers. No change wanted.",
    "Translated the label on a jar of pickles.",
    "Drafted a thank-you note, and shortened it when asked.",
    "Checked whether the trains were running. They were, {n} minutes late.",
    "Worked out the tip on a bill, split three ways.",
    "Identified a bird from its description, probably a nuthatch.",
    "Looked for the manual of the dishwasher. The fault code meant a blocked filter.",
    "Read out the headlines over breakfast.",
    "Listed ways to get candle wax out of a tablecloth.",
    "Renamed {n} holiday photos by date.",
    "Answered a homework question about the water cycle.",
    "Compared two kettles. The old one was descaled instead.",
    "Reminded them to take the washing in.",
    "Made a packing list for a day out.",
    "Found a substitute for buttermilk.",
    "Checked the spelling of a colleague's name for a card.",
    "Explained how to reset the thermostat after a power cut.",
    "Planned a walk of about {n} km with a cafe halfway.",
]


def write_notes(random, workspace: Path, first: str, last: str, own: dict[str, str]) -> None:
    """A note on most days from `first` to `last`. `own` has a line for each of some dates."""
    (workspace / "memory").mkdir(exist_ok=True)
    start = date.fromisoformat(first)
    for number in range((date.fromisoformat(last) - start).days + 1):
        day = str(start + timedelta(days=number))
        chosen = random.sample(_ROUTINE, random.randint(2, 5))
        lines = [line.format(n=random.randint(12, 28)) for line in chosen]
        if day in own:
            lines.insert(random.randint(0, len(lines)), own[day])
        if day in own or random.random() < 0.75:
            text = "".join(f"- {line}\n" for line in lines)
            (workspace / "memory" / f"{day}.md").write_text(f"# {day}\n\n{text}")
