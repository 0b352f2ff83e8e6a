"""Bases with random weights, small enough to adapt to the toy language in a second."""

import re
from string import ascii_lowercase

import torch
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing

from catgan.data.corpus import sentences
from catgan.data.text.detokenize import render
from tests import toy

_SHAPE = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
_LLAMA = _SHAPE | {"intermediate_size": 96, "num_key_value_heads": 2}
KINDS = {"llama": _LLAMA, "gpt2": _SHAPE, "mistral": _LLAMA | {"sliding_window": 4}}
OTHER_KINDS = {
    "granite": _LLAMA | {"logits_scaling": 4.0},
    "cohere": _LLAMA | {"logit_scale": 0.25},
    "gemma2": _LLAMA | {"head_dim": 16, "final_logit_softcapping": 3.0},
    "gpt_neox": _SHAPE | {"intermediate_size": 96},
    "falcon": _SHAPE,
    "mamba": {"hidden_size": 64, "num_hidden_layers": 2},
    "bert": _SHAPE | {"intermediate_size": 96},
}
SETTINGS = {
    "adapter.layers": 1,
    "adapter.rank": 8,
    "adapter.alpha": 16,
    "likelihood.epochs": 1,
    "likelihood.min_steps": 200,
    "likelihood.rate": 0.006,
    "likelihood.checks": 2,
    "likelihood.bfloat16": False,
}


def write(folder, kind="llama", seed=0, begins_text=False, dtype=torch.float32):
    """Its vocabulary is so small that some of the toy's words take several tokens."""
    import transformers  # noqa: PLC0415

    corpus, bpe = toy.corpus(), ByteLevelBPETokenizer()
    lines = [f" {render(row, corpus.tokenizer)}" for row in sentences(corpus.train)]
    bpe.train_from_iterator(
        [*lines, *corpus.categories * 400], 310, show_progress=False, special_tokens=["<|end|>"]
    )
    if begins_text:
        bpe.post_processor = TemplateProcessing("<|end|> $A", None, [("<|end|>", 0)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer).save_pretrained(folder)
    shape = (KINDS | OTHER_KINDS)[kind]
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=320, initializer_range=0.1, bos_token_id=0, eos_token_id=0, **shape
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = transformers.AutoModelForCausalLM.from_config(config)
        for table in (model.get_input_embeddings(), model.get_output_embeddings()):
            table.weight.data.normal_(0, 0.5)  # They stay frozen, so must tell tokens well apart.
        model.to(dtype).save_pretrained(folder)
    return folder


def _lines():
    corpus = toy.corpus()
    return [(render(row, corpus.tokenizer), n) for n, rows in corpus.train.items() for row in rows]


def write_reader(folder):
    import transformers  # noqa: PLC0415

    # A trained vocabulary would come in another order each time, and so get other weights.
    words = {word for text, _ in _lines() for word in re.findall(r"\w+|\S", text.lower())}
    letters = {mark + letter for letter in ascii_lowercase for mark in ("", "##")}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | letters)]
    pieces = BertWordPieceTokenizer({token: index for index, token in enumerate(tokens)})
    pieces.post_processor = TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 2), ("[SEP]", 3)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer).save_pretrained(folder)
    config = transformers.BertConfig(vocab_size=200, intermediate_size=64, **_SHAPE)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)
    return folder
