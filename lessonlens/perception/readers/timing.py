"""Mends a transcript's times where that is safe, and drops them where they can't be right."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby, pairwise

from lessonlens.perception.transcript import Piece

_HOUR = 3600
_LONGEST_LESSON = 6 * _HOUR
_SLOWEST_TALK = 0.15  # words a second over a whole lesson
_USUAL_TALK = (1, 5)
_FASTEST_TALK = 12
_MOST_WORDS_AT_ONCE = 300
_LARGEST_STEP = 120
_NEAR_THE_HOUR = 600


def shift(pieces: list[Piece], seconds: float) -> None:
    for piece in pieces:
        piece.start, piece.end = (
            None if time is None else round(time + seconds, 3) for time in (piece.start, piece.end)
        )


def in_order(pieces: list[Piece]) -> list[Piece]:
    """Some tools list one speaker after another, or a turn only once it has ended."""
    return sorted(pieces, key=lambda piece: piece.start or 0) if all(p.start is not None for p in pieces) else pieces


def from_time_of_day(pieces: list[Piece]) -> None:
    """Counts from the first time, past midnight or a twelve-hour clock's noon."""
    first = next((piece.start for piece in pieces if piece.start is not None), 0)
    for piece in pieces:
        if piece.start is not None:
            elapsed = piece.start - first
            piece.start = round(elapsed % (12 * _HOUR) if elapsed < -_LONGEST_LESSON else max(elapsed, 0), 3)


def rescale(pieces: list[Piece], on_a_clock: bool) -> bool:
    """Undoes what spreadsheets do to times: mm:ss taken as hh:mm, fractions of a day, and times of day.

    Returns whether any was taken for mm:ss.
    """
    times = [time for piece in pieces for time in (piece.start, piece.end) if time is not None]
    if len(set(times)) < 2:
        return False
    timed = [index for index, piece in enumerate(pieces) if piece.start is not None] or [0]
    words = _words(pieces[timed[0] : timed[-1] + 1])
    whole_minutes = [time for time in times if time % 60 == 0]
    span = max(whole_minutes, default=0) - min(whole_minutes, default=0)
    as_hours = len(whole_minutes) > len(times) / 2 and span > 0 and words / span < _SLOWEST_TALK
    as_hours &= span > _HOUR or _USUAL_TALK[0] < words / max(span / 60, 1) < _USUAL_TALK[1]
    first, last = min(times), max(times)

    mended: list[float] = []
    latest = 0.0
    for time in times:
        # Past the hour people type h:mm:ss, which the spreadsheet keeps as it is.
        follows_on = latest >= _HOUR - _LARGEST_STEP and 0 <= time - latest <= _LARGEST_STEP
        out_of_reach = first < _LONGEST_LESSON < time - first
        if last < 1 or (on_a_clock and time < 1 and round(time, 3) != time):
            latest = round(time * 86400, 3)
        else:
            in_hours = on_a_clock and (as_hours or out_of_reach) and time % 60 == 0 and not follows_on
            latest = time / 60 if in_hours else time
        mended.append(latest)
    zero = min(mended) if min(mended) > _LONGEST_LESSON else 0
    in_turn = (round(time - zero, 3) for time in mended)
    for piece in pieces:
        piece.start, piece.end = (None if time is None else next(in_turn) for time in (piece.start, piece.end))
    return any(after < before for before, after in zip(times, mended, strict=True))


def drop_wrong_times(pieces: list[Piece]) -> list[str]:
    """Leaves unknown each time that can't be right, or all of them where many can't. Returns any warning."""
    _carry_past_the_hour(pieces)
    timed = [piece for piece in pieces if piece.start is not None]
    strays = _out_of_order(timed)
    wrong = strays + _standing_still(timed)
    for piece in wrong:
        piece.start = piece.end = None
    problem = f"they run backwards at {strays[0].place}" if len(strays) > len(timed) / 5 else _implausible(pieces)
    if problem:
        for piece in pieces:
            piece.start = piece.end = None
        return [f"its times are left unknown, because {problem}"]
    return (
        [f"{len(wrong)} times are out of order or stand still, and stay unknown, first {wrong[0].place}"]
        if wrong
        else []
    )


def _carry_past_the_hour(pieces: list[Piece]) -> None:
    """A clock that shows only minutes and seconds starts again after 59:59."""
    timed = [piece for piece in pieces if piece.start is not None]
    for index, (previous, piece) in enumerate(pairwise(timed), 1):
        before, after = previous.start or 0, piece.start or 0
        if before % _HOUR > _HOUR - _NEAR_THE_HOUR and 0 <= after - before // _HOUR * _HOUR < _NEAR_THE_HOUR:
            rest = timed[index:]
            if all((later.start or 0) < before for later in rest[:20]):
                shift(rest, _HOUR)


def _out_of_order(timed: list[Piece]) -> list[Piece]:
    """Those that stray far from the longest run of times that never go back; people overlap, so a little is fine."""
    starts = [piece.start or 0 for piece in timed]
    tails: list[int] = []
    before: dict[int, int | None] = {}
    for index, start in enumerate(starts):
        length = bisect_right(tails, start, key=starts.__getitem__)
        before[index] = tails[length - 1] if length else None
        tails[length : length + 1] = [index]
    run: list[int] = []
    link = tails[-1] if tails else None
    while link is not None:
        run.append(link)
        link = before[link]
    run.reverse()
    strays = []
    for index, (piece, start) in enumerate(zip(timed, starts, strict=True)):
        place = bisect_right(run, index)
        low, high = starts[run[place - 1]] if place else 0, starts[run[place]] if place < len(run) else start
        if not low - _LARGEST_STEP <= start <= high + _LARGEST_STEP:
            strays.append(piece)
    return strays


def _standing_still(timed: list[Piece]) -> list[Piece]:
    """A time that was copied down over many turns is the time of the first alone."""
    copies: list[Piece] = []
    for _, run in groupby(timed, key=lambda piece: piece.start):
        _, *later = (list(turn) for _, turn in groupby(run, key=lambda piece: piece.speaker))
        if len(later) > 2 and _words(piece for turn in later[:-1] for piece in turn) > _MOST_WORDS_AT_ONCE:
            copies += (piece for turn in later for piece in turn)
    return copies


def _implausible(pieces: list[Piece]) -> str | None:
    starts = {piece.start: index for index, piece in reversed(list(enumerate(pieces))) if piece.start is not None}
    if not starts:
        return None
    if len(starts) == 1 and _words(pieces) > 100 and len({piece.speaker for piece in pieces}) > 1:
        return "it gives only one, which may be the lesson's length"
    said = _words(pieces[min(starts.values()) : max(starts.values())])
    if said > 100 and said > _FASTEST_TALK * (max(starts) - min(starts)):
        return "they are too close together for what is said; write them as h:mm:ss"
    if max(starts) > _LONGEST_LESSON:
        return f"{pieces[starts[max(starts)]].place} comes more than six hours after the start"
    return None


def _words(pieces: Iterable[Piece]) -> int:
    return sum(len(piece.text.split()) for piece in pieces)
