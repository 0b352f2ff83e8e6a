"""For a model card: a script that runs an adapter with transformers and peft alone."""

from catgan.models.opening import open_model
from catgan.models.pretrained.base import base_of
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.rewriters.student import rewriting_prompt
from catgan.storage.checkpoint import Checkpoint

_SCRIPT = """import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({base})
base = AutoModelForCausalLM.from_pretrained({base})
model = PeftModel.from_pretrained(base, {repo!r})
{prompt}
line_break = tokenizer.encode("\\n")[-1]
ids = model.generate(torch.tensor([prompt]), {options}, eos_token_id=line_break)
print(tokenizer.decode(ids[0, len(prompt) :]).strip())"""


def script(checkpoint: Checkpoint, repo: str) -> str:
    base, model = base_of(checkpoint), open_model(checkpoint, "cpu")
    assert base is not None
    categories = checkpoint.manifest.categories
    if isinstance(model, PretrainedModel):
        prompts = dict(zip(categories, model.network.prompts.tolist(), strict=True))
        prompt = (
            "# Line breaks that make the prompts equally long, the category's name and a colon.\n"
            f"prompts = {prompts}\nprompt = prompts[{categories[0]!r}]"
        )
        options = f"do_sample=True, min_p=0.05, max_new_tokens={model.network.max_subwords}"
    else:
        styles = [name.replace("_", " ") for name in categories]
        prompt = f"prompt = tokenizer.encode({rewriting_prompt(styles, 'Your sentence.', 1)!r})"
        options = "max_new_tokens=60"
    pinned = f"{base.name!r}, revision={base.revision!r}"
    return _SCRIPT.format(base=pinned, repo=repo, prompt=prompt, options=options)
