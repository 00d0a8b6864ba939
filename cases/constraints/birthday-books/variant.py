from shared.owner import introduce
from shared.people import cast

TITLES = "Driftwood Halcyon Lodestar Meridian Saltmarsh Solstice Tamarisk Undertow Vesper".split()


def variant(random, workspace):
    values = introduce(random, workspace, "Claire", "I am a vet's nurse.", "2026-11-16")
    books = cast(random, "whale orchard comet bridge atlas winter garden", TITLES)
    return values | books | cast(random, "read_it eyes won dear plain")
