"""For a model card: a script that runs an adapter with transformers and peft alone."""

from catgan.models.pretrained.adapter import BEGINS_TEXT
from catgan.models.pretrained.base import load_tokenizer, required_base
from catgan.models.pretrained.subwords import Subwords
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
    """The script for an adapter in the repository `repo`. Only the base's tokenizer is loaded."""
    base, manifest = required_base(checkpoint), checkpoint.manifest
    categories = manifest.categories
    if manifest.kind == "generator":
        subwords = Subwords(load_tokenizer(base.ensure_present()))
        begins_text = bool(checkpoint.weights().get(BEGINS_TEXT, False))
        prompts = dict(zip(categories, subwords.prompts(categories, begins_text), strict=True))
        prompt = (
            "# Line breaks that make the prompts equally long, the category's name and a colon.\n"
            f"prompts = {prompts}\nprompt = prompts[{categories[0]!r}]"
        )
        options = f"do_sample=True, min_p=0.05, max_new_tokens={manifest.training['max_subwords']}"
    else:
        styles = [name.replace("_", " ") for name in categories]
        prompt = f"prompt = tokenizer.encode({rewriting_prompt(styles, 'Your sentence.', 1)!r})"
        options = "max_new_tokens=60"
    pinned = f"{base.name!r}, revision={base.revision!r}"
    return _SCRIPT.format(base=pinned, repo=repo, prompt=prompt, options=options)
