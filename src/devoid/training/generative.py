"""Vision-language models that write their answer: adapters in the language model, and no merging."""

import json

import torch
from torch import Tensor, nn

from devoid.detection.verification import MARGIN, text_question, widened
from devoid.media import read_photo
from devoid.models.answering import YES_OR_NO
from devoid.models.checkpoint import Checkpoint
from devoid.models.grounders import Qwen
from devoid.models.local_answerer import LocalAnswerer
from devoid.training.examples import Example
from devoid.training.task import GrounderTask, Task


class VerifierTask(Task):
    """Learns yes or no to the verifier's own question: whether a box's crop fits a description as typed."""

    merges, can_ignore = False, True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.answerer = checkpoint, LocalAnswerer(checkpoint.name)
        self.model = self.answerer.model

    def loss(self, batch: list[Example]) -> Tensor:
        losses = []
        for example in batch:
            logits = self.logits(example)
            truth = logits.new_tensor(example.fits[:, 0])
            losses.append(example.weight * nn.functional.binary_cross_entropy_with_logits(logits, truth))
        return torch.stack(losses).mean()

    def logits(self, example: Example) -> Tensor:
        """The logit of yes for each text, on the captioned box. The picture is encoded once."""
        answerer, photo = self.answerer, read_photo(example.file)
        box = example.boxes[0] * ([photo.width, photo.height] * 2)
        opening, closing = answerer.opening(photo.crop(widened(box, MARGIN)))
        seen = self.model(**opening, use_cache=True, logits_to_keep=1).past_key_values
        seen.batch_repeat_interleave(len(example.texts))
        questions = [text_question(text) + YES_OR_NO for text in example.texts]
        rows = [torch.tensor(answerer.token_ids(question) + closing) for question in questions]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.model.device)
        hidden = self.model.base_model(input_ids=ids, cache=seen)[0]
        last = hidden[range(len(rows)), [len(row) - 1 for row in rows]].float()
        head = self.model.get_output_embeddings().weight
        yes, no = ((last[:, None] * head[tokens]).sum(2).logsumexp(1) for tokens in answerer.answer_tokens)
        return yes - no


class QwenTask(GrounderTask):
    """Learns to write the boxes that fit a description, and an empty list where none does."""

    merges = False
    grounder: Qwen

    def loss(self, batch: list[Example]) -> Tensor:
        losses = [
            example.weight * self._answer_loss(example, row) / len(example.texts)
            for example in batch
            for row in range(len(example.texts))
        ]
        return torch.stack(losses).sum() / len(batch)

    def _answer_loss(self, example: Example, row: int) -> Tensor:
        tokenizer = self.grounder.processor.tokenizer
        inputs = dict(self.grounder.inputs(read_photo(example.file, self.grounder.side), example.texts[row]))
        boxes = (example.boxes[example.fits[row]] * self.grounder.extent(inputs)).round().astype(int)
        answer = json.dumps([{"bbox_2d": box} for box in boxes.tolist()]) + tokenizer.eos_token
        ids = inputs["input_ids"].new_tensor([tokenizer.encode(answer, add_special_tokens=False)])
        more = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        more |= {key: torch.zeros_like(ids) for key in inputs if key.endswith("token_type_ids")}
        inputs |= {key: torch.cat([inputs[key], tail], 1) for key, tail in more.items()}
        logits = self.model(**inputs, use_cache=False, logits_to_keep=ids.shape[1] + 1).logits[0, :-1]
        return nn.functional.cross_entropy(logits.float(), ids[0])
