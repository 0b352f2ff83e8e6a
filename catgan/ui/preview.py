"""The title and picture that chat programs show for a shared link.

Gradio's page opens with preview tags of its own, and has no option to change them. A crawler runs
no script and takes the first of each, so they are replaced in Gradio's template.
"""

import re

from gradio.routes import templates
from jinja2.ext import Extension
from starlette.responses import FileResponse
from starlette.routing import Route

from catgan import paths

TITLE = "CatGAN Explorer"
PICTURE = Route("/preview.png", lambda _request: FileResponse(paths.ASSETS / "preview.png"))
_GRADIOS_TAGS = re.compile(r'<meta\s+(property="og|name="twitter):[^>]*>')
_OUR_TAGS = f"""
<meta property="og:type" content="website" />
<meta property="og:title" content="{TITLE}" />
<meta property="og:description" content="Read what a GAN writes, and watch it learn." />
<meta property="og:image" content="{{{{ config['root'] }}}}{PICTURE.path}" />
<meta name="twitter:card" content="summary_large_image" />
"""


class _OurTags(Extension):
    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return _GRADIOS_TAGS.sub("", source).replace("<style>", f"{_OUR_TAGS}<style>", 1)


def replace_gradios() -> None:
    """Call this before the first request, at which Gradio reads its template."""
    templates.env.add_extension(_OurTags)
