"""The script that a user would write to embed a sentence: python stock_query.py TEXT"""

import sys
from collections.abc import Callable

import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "google/siglip2-base-patch16-224"


def load() -> Callable[[str], torch.Tensor]:
    model = AutoModel.from_pretrained(MODEL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    @torch.inference_mode()
    def embed(text: str) -> torch.Tensor:
        inputs = tokenizer([text.lower()], padding="max_length", max_length=64, return_tensors="pt")
        return model.get_text_features(**inputs).pooler_output

    return embed


if __name__ == "__main__":
    print(load()(sys.argv[1]).shape)
