"""Read free text as bags of terms: its words, and its pairs of neighbouring words.

A term is known by its hash alone, and only if several texts hold it, so a model keeps nothing that
only one text says. A bag is the bytes of its terms' positions in that vocabulary. Thus each text is
taken apart once for all folds, and bags are small, and are sliced and compared as other cells are.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from hetens._tables.cells import Reading, Value, sample_rows
from hetens._utils.types import Floats, Indices

_LEAST_TEXTS = 3  # that hold a term
_MOST_TERMS, _POSITION = 50_000, np.uint16
_N_SAMPLED, _N_AT_ONCE = 30_000, 5000  # texts
_MOST_CHARACTERS = 5000
_MIXER = np.uint32(0x9E3779B1)


class _Letters(dict[int, str]):
    r"""What each character becomes. ``\w`` would break words at the vowel signs of Hindi."""

    def __missing__(self, code: int) -> str:
        sign = chr(code)
        category = unicodedata.category(sign)
        others = {"So": f" {sign} ", "Cf": ""}  # an emoji is a word, and a soft hyphen nothing
        return self.setdefault(code, sign if category[0] in "LMN" else others.get(category, " "))


# Folding their case leaves the Turkish letters I with one dot too few or too many.
_LETTERS = _Letters({0x131: "i", 0x307: ""})


def _split(text: Value) -> list[bytes]:
    return str(text)[:_MOST_CHARACTERS].translate(_LETTERS).encode().split()


def _hash_terms(texts: Sequence[Value]) -> tuple[Indices, np.ndarray, Indices]:
    """Return the text and the hash of each word and then of each pair, and the texts' lengths."""
    words = [*map(_split, texts)]
    lengths = np.array([*map(len, words)], dtype=np.intp)
    owners = np.repeat(np.arange(len(texts)), lengths)
    hashes = np.fromiter(map(crc32, chain.from_iterable(words)), np.uint32, len(owners))
    is_pair = owners[:-1] == owners[1:]
    pairs = hashes[:-1] * _MIXER + hashes[1:]
    return np.r_[owners, owners[1:][is_pair]], np.r_[hashes, pairs[is_pair]], lengths


def _batches(texts: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (texts[start : start + _N_AT_ONCE] for start in range(0, len(texts), _N_AT_ONCE))


def learn_terms(distinct: Sequence[Value]) -> Reading:
    """Return the hashes of the commonest terms, and their inverse document frequencies."""
    sample, found = [distinct[i] for i in sample_rows(len(distinct), _N_SAMPLED)], []
    for owners, hashes, _ in map(_hash_terms, _batches(sample)):
        found.append(pd.unique(owners << 32 | hashes).astype(np.uint32))
    terms, counts = np.unique(np.concatenate(found), return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(np.sum(counts >= _LEAST_TEXTS), _MOST_TERMS)]
    return {"terms": terms[kept], "idf": 1 + np.log(len(sample) / counts[kept], dtype=np.float32)}


def read_words(
    codes: Indices, distinct: Sequence[Value], reading: Reading
) -> tuple[Floats, np.ndarray]:
    """Return each row's number of words and its bag: NaN and an empty one for the code -1."""
    vocabulary, n_words, bags = pd.Index(reading["terms"]), [], []
    for owners, hashes, lengths in map(_hash_terms, _batches(distinct)):
        positions = vocabulary.get_indexer(hashes)
        cells = np.sort((owners * _MOST_TERMS + positions)[positions >= 0])
        owners, positions = np.divmod(cells[np.diff(cells, prepend=-1) > 0], _MOST_TERMS)
        ends, packed = owners.searchsorted(np.arange(len(lengths) + 1)), positions.astype(_POSITION)
        bags += [packed[start:end].tobytes() for start, end in pairwise(ends.tolist())]
        n_words += lengths.tolist()
    return np.array([*n_words, np.nan])[codes], np.array([*bags, b""], dtype=object)[codes]


def spell_term(text: Value, term: int) -> str:
    """Return the word or the pair in a tidied text that has this hash."""
    words = [word.decode() for word in _split(text)]
    return [*words, *map(" ".join, pairwise(words))][_hash_terms([text])[1].tolist().index(term)]


def tf_idf(bags: np.ndarray, idf: Floats) -> sparse.csr_array:
    """Return a row of length 1 for each bag that holds anything. A term counts once in a text."""
    positions = np.frombuffer(b"".join(bags), _POSITION).astype(np.int32)
    sizes = np.array([0, *map(len, bags)], dtype=np.int32) // _POSITION().itemsize
    ends = sizes.cumsum(dtype=np.int32)
    matrix = sparse.csr_array((idf[positions], positions, ends), shape=(len(bags), len(idf)))
    matrix.data /= np.sqrt(matrix @ idf).repeat(sizes[1:])
    return matrix


def weigh_words(bags: np.ndarray, idf: Floats, weights: Floats) -> Floats:
    """Return the product of the bags' TF-IDF and ``weights``, without all of it in memory."""
    batches = gen_batches(len(bags), _N_AT_ONCE)
    return np.concatenate([tf_idf(bags[batch], idf) @ weights for batch in batches])
