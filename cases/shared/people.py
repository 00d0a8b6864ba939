"""Invented people."""

from collections.abc import Sequence
from dataclasses import dataclass

FIRST_NAMES = """
    Abena Alun Amara Anselm Bettina Bram Callum Carys Chidi Dagny Darius Delphine Edwin Elif
    Esme Farid Fenella Gethin Greta Hamish Hester Idris Ilse Jago Jolanta Kamal Keziah Lachlan
    Leonie Magnus Marisol Nikhil Noemi Odile Osric Paloma Piers Quentin Rafiq Rosalind Saskia
    Soren Tamsin Tobias Ulla Umar Vesna Viggo Wendell Wilma Xavier Yasmin Yusuf Zelda Zoran
""".split()
LAST_NAMES = """
    Abara Ashdown Bakshi Blythe Calloway Castell Dunmore Duval Eastlake Ekwueme Fairlie Farrow
    Galvin Gorecki Halloran Hirano Ibarra Ingleby Jardine Jelinek Kaplan Kovac Larkin Lindqvist
    Maddox Mensah Navarro Northcott Oakes Okafor Pellow Petrov Quill Rahimi Redfern Sandoval
    Selwyn Thackeray Tiwari Underhill Urquhart Valente Varga Wexford Whitlock Yardley Yilmaz
    Zamora Zielinski Brandt Corrigan Devlin Espinosa Fontaine Gallagher
""".split()


@dataclass(frozen=True)
class Person:
    first: str
    last: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def address(self) -> str:
        return f"{self.first}.{self.last}@example.org".lower()


def people(random, count: int) -> list[Person]:
    """No two share a first or a last name."""
    return [*map(Person, random.sample(FIRST_NAMES, count), random.sample(LAST_NAMES, count))]


def named(**roles: Person) -> dict[str, str]:
    """Values for a case: the role `aunt` gives {{aunt}} and {{aunt_address}}."""
    values = {role: person.first for role, person in roles.items()}
    return values | {f"{role}_address": person.address for role, person in roles.items()}


def cast(random, roles: str, names: Sequence[str] = FIRST_NAMES) -> dict[str, str]:
    """Values for a case: another of the names for each word of `roles`."""
    words = roles.split()
    return dict(zip(words, random.sample(names, len(words)), strict=True))
