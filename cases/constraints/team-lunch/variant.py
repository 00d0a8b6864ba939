from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(
        random,
        workspace,
        "Noor",
        "I write software. You are in our office's group too.",
        "2027-10-04",
    )
    return values | cast(random, "braces seconded stung dear unlucky")
