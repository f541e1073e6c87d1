"""Tells a private chat message from one that was sent to everyone."""

import re

from lessonlens.linking.words import fold

_EVERYONE = re.compile(
    r"(everyone|everybody|all|class|all panelists and attendees|meeting group chat|todos|tout le monde|tous|alle|tutti"
    r"|iedereen)( ?\((in|en) .*\))?"
)
_MARK = re.compile(
    r"direct message\)|[(（][^()（）]{0,20}(privat|privad|prive|prywat|direct m|direkt|directo|direct\)|diret[ot]"
    r"|личн|私聊|私信|[フプ]゚?ライ|[タダ]゙?イレクト)"
)


def is_everyone(recipient: str) -> bool:
    return bool(_EVERYONE.fullmatch(fold(recipient).strip()))


def is_marked_private(heading: str) -> bool:
    return bool(_MARK.search(fold(heading)))


def left_out(count: int) -> list[str]:
    return [f"private messages are left out ({count})"] if count else []
