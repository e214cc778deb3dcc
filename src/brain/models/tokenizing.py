"""Turns texts into a model's input tensors."""

import json
import threading
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tokenizers.models import Unigram

from brain.models.runtime import Inputs

Encoded = dict[str, list[int]]
"""One row of each of the model's inputs, by name."""


class Encoder:
    def __init__(self, tokenizer: Any, max_tokens: int) -> None:
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)

    def encode(self, inputs: Inputs) -> list[Encoded]:
        return [_rows(found, found.ids) for found in self._tokenizer.encode_batch_fast(inputs)]


class LeanEncoder(Encoder):
    """Gives a Unigram model only the pieces that occur in the texts at hand.

    The library's trie for the default cross-encoder's whole vocabulary takes 280 MB.
    """

    def __init__(self, described: dict[str, Any], max_tokens: int) -> None:
        model = described["model"]
        vocabulary, self._unknown = model["vocab"], model["unk_id"]
        self._ids = {piece: at for at, (piece, _) in enumerate(vocabulary)}
        self._scores = array("d", (score for _, score in vocabulary))
        self._longest = max(map(len, self._ids))
        # The rarest piece stays, since the cost of an unknown character is reckoned from it.
        self._always = [vocabulary[self._unknown][0], min(vocabulary, key=lambda v: v[1])[0]]
        self._busy = threading.Lock()
        bare = described | {"model": model | {"vocab": [vocabulary[self._unknown]], "unk_id": 0}}
        super().__init__(Tokenizer.from_str(json.dumps(bare)), max_tokens)

    def encode(self, inputs: Inputs) -> list[Encoded]:
        texts = {t for given in inputs for t in ([given] if isinstance(given, str) else given)}
        with self._busy:
            words = {word for text in texts for word in self._words(text)}
            pieces = dict.fromkeys([*self._always, *(p for w in words for p in self._pieces(w))])
            self._tokenizer.model = Unigram([(p, self._scores[self._ids[p]]) for p in pieces], 0)
            return [
                _rows(found, [self._ids.get(token, self._unknown) for token in found.tokens])
                for found in self._tokenizer.encode_batch(inputs)
            ]

    def _words(self, text: str) -> list[str]:
        normal = self._tokenizer.normalizer.normalize_str(text)
        return [word for word, _ in self._tokenizer.pre_tokenizer.pre_tokenize_str(normal)]

    def _pieces(self, word: str) -> Iterator[str]:
        for start in range(len(word)):
            for stop in range(start + 1, min(len(word), start + self._longest) + 1):
                if (piece := word[start:stop]) in self._ids:
                    yield piece


def _rows(found: Any, ids: list[int]) -> Encoded:
    return {
        "input_ids": ids,
        "attention_mask": found.attention_mask,
        "token_type_ids": found.type_ids,
    }


def load_encoder(path: Path, max_tokens: int, *, lean: bool) -> Encoder:
    """`lean` gives up a few milliseconds a call for memory, where the tokenizer allows it."""
    described = json.loads(path.read_bytes()) if lean else {}
    model = described.get("model", {})
    prepares_words = described.get("normalizer") and described.get("pre_tokenizer")
    if model.get("type") == "Unigram" and prepares_words and not model.get("byte_fallback"):
        return LeanEncoder(described, max_tokens)
    return Encoder(Tokenizer.from_file(str(path)), max_tokens)
