"""Runs the weights in an AllenNLP `srl_bert` archive with plain transformers."""

import hashlib
import io
import json
import pickle
import tarfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import torch
from tokenizers.models import WordPiece
from transformers import AutoTokenizer, BertConfig, BertModel

from disq.backends.local.quiet import quietly
from disq.errors import DisqError
from disq.srl.frames import Frame, Parse, Tagger, bio_constraints, roles_of, viterbi

MEMBERS = ("config.json", "weights.th", "vocabulary/labels.txt")
MAX_MEMBER_BYTES = 4 * 2**30
BATCH_PREDICATES = 16
_REMEDY = "Give AllenNLP's structured-prediction-srl-bert archive, or the folder it unpacks to."


class AllenNlpTagger:
    """Tags roles with an AllenNLP model. Predicates and parts of speech come from `finder`."""

    def __init__(self, path: Path, finder: Tagger, device: str) -> None:
        config, weights, labels = _read_members(path)
        self.name = f"allennlp@{hashlib.sha256(weights).hexdigest()[:12]}"
        self.finder, self.device = finder, device
        try:
            self.tags = labels.decode().split()
            with quietly:
                self._load(json.loads(config), _tensors(path, weights))
        except (ValueError, LookupError, TypeError, RuntimeError, OSError) as error:
            raise DisqError(f"{path} is not a BERT SRL model ({error!r}). {_REMEDY}") from error

    def _load(self, config: dict, weights: dict[str, torch.Tensor]) -> None:
        bert = config["model"]["bert_model"]  # a name, or the sizes themselves
        sizes = BertConfig.from_dict(bert) if isinstance(bert, dict) else None
        self.bert = BertModel(sizes or BertConfig.from_pretrained(bert))
        self.projection = torch.nn.Linear(self.bert.config.hidden_size, len(self.tags))
        weights.pop("bert_model.embeddings.position_ids", None)
        parts = {"bert_model": self.bert, "tag_projection_layer": self.projection}
        whole = torch.nn.ModuleDict(parts)
        whole.load_state_dict(weights)
        whole.to(self.device).eval()
        name = config["dataset_reader"]["bert_model_name"]
        self.lower_case = "uncased" in name
        self.vocabulary = AutoTokenizer.from_pretrained(name, trust_remote_code=False).get_vocab()
        # Words go to WordPiece whole: AllenNLP splits off no punctuation and strips no accents.
        self.word_piece = WordPiece(self.vocabulary, unk_token="[UNK]")

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        return [
            replace(parse, frames=self.frames(words, [frame.predicate for frame in parse.frames]))
            for words, parse in zip(sentences, self.finder.parse(sentences), strict=True)
        ]

    @torch.no_grad()
    def frames(self, words: Sequence[str], predicates: Sequence[int]) -> tuple[Frame, ...]:
        ids, owners, firsts = [self.vocabulary["[CLS]"]], [-1], []
        for index, word in enumerate(words):
            pieces = self.word_piece.tokenize(word.lower() if self.lower_case else word)
            firsts.append(len(ids))
            ids += [piece.id for piece in pieces]
            owners += [index] * len(pieces)
        ids.append(self.vocabulary["[SEP]"])
        owners.append(-1)
        if predicates and len(ids) > self.bert.config.max_position_embeddings:
            raise DisqError(
                f"The sentence that begins “{' '.join(words[:8])[:80]}” has {len(ids)} word "
                "pieces, more than this model reads. Split it, or use the default tagger."
            )
        constraints, frames = bio_constraints(self.tags), []
        for start in range(0, len(predicates), BATCH_PREDICATES):
            batch = predicates[start : start + BATCH_PREDICATES]
            marks = [[int(owner == predicate) for owner in owners] for predicate in batch]
            states = self.bert(
                input_ids=torch.tensor([ids] * len(batch), device=self.device),
                token_type_ids=torch.tensor(marks, device=self.device),
            ).last_hidden_state
            # AllenNLP's Viterbi sums the probabilities themselves, and not their logarithms.
            chances = self.projection(states).softmax(-1).cpu().numpy()
            for predicate, scores in zip(batch, chances, strict=True):
                path = viterbi(scores, *constraints)
                frames.append(Frame(predicate, roles_of([self.tags[path[at]] for at in firsts])))
        return tuple(frames)


def _read_members(path: Path) -> list[bytes]:
    """Read the archive's files into memory. Nothing is extracted, so its paths cannot do harm."""
    found = {}
    try:
        if path.is_dir():
            return [(path / name).read_bytes() for name in MEMBERS]
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if member.size > MAX_MEMBER_BYTES:
                    raise DisqError(f"{path}: {member.name} is over 4 GiB. {_REMEDY}")
                name = str(PurePosixPath(member.name))
                if name in MEMBERS and member.isfile() and (file := archive.extractfile(member)):
                    found[name] = file.read()
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise DisqError(f"{path} cannot be read ({error}). {_REMEDY}") from error
    if missing := [name for name in MEMBERS if name not in found]:
        raise DisqError(f"{path} lacks {' and '.join(missing)}. {_REMEDY}")
    return [found[name] for name in MEMBERS]


def _tensors(path: Path, weights: bytes) -> dict[str, torch.Tensor]:
    try:
        return dict(torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, EOFError) as error:
        raise DisqError(
            f"{path}: weights.th holds something other than tensors, which could run code, "
            f"so it is not loaded. {_REMEDY}"
        ) from error
