"""Follows a grammar through a text, byte by byte."""

from functools import cache
from typing import ClassVar

from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from lessonlens.dsl.grammar import Grammar


class _Bytes:
    eos_token_id, bos_token_id = 256, None
    tokens: ClassVar = [*(bytes([byte]) for byte in range(256)), b"\xff<end>"]

    def __call__(self, text: bytes) -> list[int]:
        return list(text)


@cache
def _tokenizer() -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_Bytes()))


def matcher_for(grammar: Grammar) -> LLMatcher:
    return LLMatcher(_tokenizer(), LLMatcher.grammar_from_lark(grammar.lark()), log_level=0)


def advanced(matcher: LLMatcher, text: str) -> LLMatcher | None:
    """A copy that has read the text; None if the grammar does not allow it here."""
    tokens = list(text.encode())
    if matcher.validate_tokens(tokens) < len(tokens):
        return None
    copy = matcher.deep_copy()
    copy.consume_tokens(tokens)
    return copy
