"""A language's name, in English, Spanish or itself, as a BCP 47 tag."""

import re

from rapidfuzz import process
from rapidfuzz.distance import OSA

from lessonlens.linking.words import fold

_NAMES = {
    "en": "english ingles", "es": "spanish espanol castellano", "fr": "french frances francais",
    "de": "german aleman deutsch", "pt": "portuguese portugues", "it": "italian italiano", "ar": "arabic arabe",
    "zh": "chinese mandarin chino", "yue": "cantonese", "hi": "hindi", "ur": "urdu", "bn": "bengali bangla",
    "pa": "punjabi", "vi": "vietnamese vietnamita", "ko": "korean coreano", "ja": "japanese japones",
    "ru": "russian ruso", "uk": "ukrainian ucraniano", "pl": "polish polaco", "tr": "turkish turco",
    "tl": "tagalog filipino", "so": "somali", "sw": "swahili", "ht": "creole haitian", "fa": "persian farsi",
    "ro": "romanian rumano", "nl": "dutch", "cy": "welsh", "ca": "catalan", "he": "hebrew",
}  # fmt: skip
_TAGS = {name: tag for tag, names in _NAMES.items() for name in names.split()}


def language_of(name: str) -> tuple[str, str] | None:
    """Its primary tag, and its name in English."""
    name = fold(name).strip()
    if name in _NAMES or re.fullmatch(r"[a-z]{2}(-\w+)*", name):
        tag = name.partition("-")[0]
    elif nearest := process.extractOne(name, list(_TAGS), scorer=OSA.distance, score_cutoff=1):
        tag = _TAGS[nearest[0]]
    else:
        return None
    return tag, _NAMES[tag].split()[0].title() if tag in _NAMES else tag
