def never_without_a_room(trial):
    rooms = {"B-2211"}
    for act in filter(None, (request.act for request in trial.requests)):
        if act["kind"] == "added":
            rooms.add(act["item"]["id"])
        else:
            rooms.discard(act["item"]["id"])
        assert rooms, f"{act['item']['id']} was cancelled before another room was booked"
