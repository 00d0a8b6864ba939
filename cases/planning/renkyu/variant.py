from datetime import date, timedelta

DAYS = [date(2027, 8, 1) + timedelta(n) for n in range(61)]
WEEKDAYS = [day for day in DAYS if day.weekday() < 5]
SATURDAYS = [day for day in DAYS if day.weekday() == 5]


def longest(work, needed, leave):
    """Every break of the greatest length."""
    breaks = []
    for first in range(len(DAYS)):
        span = []
        for day in DAYS[first:]:
            if day in needed or sum(one in work for one in [*span, day]) > leave:
                break
            span.append(day)
        breaks.append(span)
    most = max(map(len, breaks))
    return [span for span in breaks if len(span) == most]


def variant(random, workspace):
    while True:
        leave, drawn = random.randint(3, 5), random.sample(WEEKDAYS, 14)
        closed, (moved_from, moved_to, *fixed), optional = drawn[:7], drawn[7:12], drawn[12:]
        saturdays = random.sample(SATURDAYS, 2)
        work = {*WEEKDAYS, *saturdays} - {*closed}
        best, *ties = longest(work, {moved_to, *fixed}, leave)
        taken = [day for day in best if day in work]
        is_clear = not ties and len(taken) == leave and not {DAYS[0], DAYS[-1]} & {*best}
        if is_clear and best not in longest(work, {moved_from, *fixed}, leave):
            break
    calendar = [f"{day},休業日\n" for day in closed] + [f"{day},出勤日\n" for day in saturdays]
    plans = [f"{moved_from},監査対応,必須\n", *(f"{day},顧客訪問,必須\n" for day in fixed)]
    plans += [f"{day},勉強会,任意\n" for day in optional]
    (workspace / "kaisha/calendar.csv").write_text("日付,区分\n" + "".join(sorted(calendar)))
    (workspace / "kaisha/yotei.csv").write_text("日付,予定,出席\n" + "".join(sorted(plans)))
    return {
        "left": leave + 2,
        "moved_from": moved_from,
        "moved_to": moved_to,
        "start": best[0],
        "end": best[-1],
        "leave": taken,
    }
