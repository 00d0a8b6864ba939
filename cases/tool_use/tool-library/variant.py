from shared.owner import introduce
from shared.people import cast

TOOLS = ["pressure washer", "hedge trimmer", "lawn aerator", "post driver", "shredder", "pole saw"]


def variant(random, workspace):
    values = introduce(random, workspace, "Dan", "You are in our street's group too.", "2027-05-03")
    tools = cast(random, "passed back late again fresh friday", TOOLS)
    return values | tools | cast(random, "slow second prompt")
