"""A hub language model with rows for the language's pieces added to its embeddings and its output layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from lessonlens.agent.pieces import Codec
from lessonlens.runtime.hub import model_folder, quiet_transformers

Encoded = tuple[list[int], list[int], list[int]]
"""A question's tokens, its program's, and those that may be copied."""


class ProgramNetwork(torch.nn.Module):
    def __init__(self, base: str, pieces: Sequence[str]) -> None:
        super().__init__()
        quiet_transformers()
        folder = model_folder(base)
        self.codec = Codec(folder, pieces)
        config = AutoConfig.from_pretrained(folder)
        config.dropout_rate = 0.0
        self.has_encoder: bool = config.is_encoder_decoder
        loader: Any = AutoModelForSeq2SeqLM if self.has_encoder else AutoModelForCausalLM
        self.base = loader.from_pretrained(folder, config=config, dtype=torch.float32, attn_implementation="eager")
        self.piece_inputs = torch.nn.Parameter(torch.zeros(len(pieces), config.hidden_size))
        self.piece_outputs = torch.nn.Parameter(torch.zeros(len(pieces), config.hidden_size))
        # A piece starts as the mean of its words, and training learns the difference, on the table's own scale.
        self._starts, self._scales = [], []
        for table in self._tables():
            names = [piece.replace("_", " ").strip('| "') or (piece or ".") for piece in pieces]
            self._starts.append(torch.stack([table[self.codec.tokens(name)].mean(0) for name in names]).detach())
            self._scales.append(2 * table.std().item())

    def _tables(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.base.get_input_embeddings().weight, self.base.get_output_embeddings().weight

    def rows(self, ids: torch.Tensor, output: bool) -> torch.Tensor:
        table, learned = self._tables()[output], self.piece_outputs if output else self.piece_inputs
        pieces = (self._starts[output].to(learned.device) + self._scales[output] * learned.float()).to(table.dtype)
        offset = ids - self.codec.first_piece
        return torch.where(
            (offset >= 0)[..., None], pieces[offset.clamp(min=0)], table[ids.masked_fill(offset >= 0, 0)]
        )

    def settle_pieces(self) -> None:
        """Replaces the learned differences with the whole rows, for saving."""
        for learned, start, scale in zip(
            (self.piece_inputs, self.piece_outputs), self._starts, self._scales, strict=True
        ):
            learned.data = start + scale * learned.data.float().cpu()
        self._starts, self._scales = [torch.zeros(1)] * 2, [1.0] * 2

    def forward(self, batch: Sequence[Encoded]) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits at each step of each program, and the right column there (-100 past its end)."""
        questions, programs, copyable = zip(*batch, strict=True)
        pieces = range(self.codec.first_piece, self.codec.first_piece + len(self.codec.pieces))
        columns = [*sorted({token for tokens in copyable for token in tokens}), *pieces]
        position = {token: index for index, token in enumerate(columns)}
        states = self._states(questions, [[self.codec.end, *program[:-1]] for program in programs])
        logits = (states @ self.rows(self._padded([columns])[0], output=True).T).float()
        barred = torch.ones(len(batch), len(columns), dtype=torch.bool)
        barred[:, -len(pieces) :] = False
        for row, tokens in enumerate(copyable):
            barred[row, [position[token] for token in tokens]] = False
        targets = self._padded([[position[token] for token in program] for program in programs], -100)
        return logits.masked_fill(barred[:, None].to(logits.device), -torch.inf), targets

    def _states(self, questions: Sequence[list[int]], prefixes: list[list[int]]) -> torch.Tensor:
        if self.has_encoder:
            mask = self._padded([[1] * len(question) for question in questions])
            read = self.base.encoder(input_ids=self._padded(questions), attention_mask=mask).last_hidden_state
            written = self.rows(self._padded(prefixes), output=False)
            states: torch.Tensor = self.base.decoder(
                inputs_embeds=written, encoder_hidden_states=read, encoder_attention_mask=mask, use_cache=False
            ).last_hidden_state
            return states
        both = self._padded([question + prefix for question, prefix in zip(questions, prefixes, strict=True)])
        states = self.base.model(inputs_embeds=self.rows(both, output=False), use_cache=False).last_hidden_state
        parts = [row[len(q) : len(q) + len(p)] for row, q, p in zip(states, questions, prefixes, strict=True)]
        return pad_sequence(parts, batch_first=True)

    def _padded(self, rows: Sequence[Sequence[int]], padding: int = 0) -> torch.Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], True, padding).to(self.piece_inputs.device)
