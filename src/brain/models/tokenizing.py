"""Turns texts into a model's input tensors."""

import json
import threading
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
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


class _Vocabulary:
    """Keeps only a 64-bit hash of each piece. A dict of the default cross-encoder's takes 60 MB."""

    def __init__(self, pieces: Sequence[str]) -> None:
        hashes = _hashes(pieces)
        self._ids = np.argsort(hashes)
        self._hashes = hashes[self._ids]

    def ids(self, pieces: Sequence[str]) -> dict[str, int]:
        """Of those that it has."""
        hashes = _hashes(pieces)
        places = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        known = np.flatnonzero(self._hashes[places] == hashes).tolist()
        return {pieces[at]: int(self._ids[places[at]]) for at in known}


def _hashes(pieces: Sequence[str]) -> Any:
    """Of the bytes: as a str, one Chinese character hashes like two Latin ones."""
    return np.fromiter((hash(piece.encode()) for piece in pieces), np.int64)


class LeanEncoder(Encoder):
    """Gives a Unigram model only the pieces that occur in the texts at hand.

    The library's trie for the default cross-encoder's whole vocabulary takes 280 MB.
    """

    def __init__(self, described: dict[str, Any], max_tokens: int) -> None:
        model = described["model"]
        vocabulary, self._unknown = model["vocab"], model["unk_id"]
        self._vocabulary = _Vocabulary([piece for piece, _ in vocabulary])
        self._scores = array("d", (score for _, score in vocabulary))
        self._longest = max(len(piece) for piece, _ in vocabulary)
        # The rarest piece stays, since the cost of an unknown character is reckoned from it.
        self._always = [vocabulary[self._unknown][0], min(vocabulary, key=lambda v: v[1])[0]]
        self._always += [token["content"] for token in described["added_tokens"]]
        self._busy = threading.Lock()
        bare = described | {"model": model | {"vocab": [vocabulary[self._unknown]], "unk_id": 0}}
        super().__init__(Tokenizer.from_str(json.dumps(bare)), max_tokens)

    def encode(self, inputs: Inputs) -> list[Encoded]:
        texts = {t for given in inputs for t in ([given] if isinstance(given, str) else given)}
        with self._busy:
            words = {word for text in texts for word in self._words(text)}
            ids = self._vocabulary.ids([*self._always, *(p for w in words for p in self._parts(w))])
            self._tokenizer.model = Unigram([(p, self._scores[at]) for p, at in ids.items()], 0)
            return [
                _rows(found, [ids.get(t.strip(), self._unknown) for t in found.tokens])
                for found in self._tokenizer.encode_batch(inputs)
            ]

    def _words(self, text: str) -> list[str]:
        normal = self._tokenizer.normalizer.normalize_str(text)
        return [word for word, _ in self._tokenizer.pre_tokenizer.pre_tokenize_str(normal)]

    def _parts(self, word: str) -> Iterator[str]:
        for start in range(len(word)):
            for stop in range(start + 1, min(len(word), start + self._longest) + 1):
                yield word[start:stop]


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
