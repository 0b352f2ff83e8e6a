"""A command that is refused says how to go on, and works once that advice is followed.

The reader's advice is followed in `tests/data`, the Hub's in `tests/publishing`, that of
`experiment` in `tests/experiments`, and the rest in `test_measuring_advice.py`.
"""

import json
import shlex
from pathlib import Path

import pytest

from catgan.errors import CatGANError
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training.run import with_base
from tests import raters, toy

SENTENCES = "model,category,text\n" + "".join(
    f"{model},{category},Café {model}{n} is here.\n"
    for model in "ab"
    for category in ("negative", "positive")
    for n in range(3)
)
RATINGS = "rater,item,model,category,score\nann,1,m,a,2\nann,2,m,a,4\n"
QUESTION = {"key": "wit", "prompt": "Is it funny?", "anchors": list("abcde")}
FILES = {
    "two.csv": SENTENCES,
    "one.csv": SENTENCES.replace("\nb,", "\na,"),
    "taken.csv": SENTENCES.replace("\nb,", "\ntoy/mle,"),
    "unnamed.csv": SENTENCES.replace("model,", "author,", 1),
    "windows.csv": SENTENCES.encode("cp1252"),
    "consent.txt": "I agree.",
    "unicode.txt": "I agree.".encode("utf-16"),
    "question.json": json.dumps([QUESTION]),
    "object.json": json.dumps(QUESTION),
    "short.json": json.dumps([QUESTION | {"anchors": ["no", "yes"]}]),
    "twice.json": json.dumps([QUESTION] * 2),
    "ratings.csv": RATINGS,
    "mark.csv": RATINGS.replace("score", "mark"),
    "topic.csv": RATINGS.replace("category", "topic"),
    "wide.csv": "item,model,category,ann,bob\n1,m,a,2,3\n2,m,a,4,5\n",
    "asked.csv": "rater,item,model,category,on,score\nann,1,m,a,wit,2\nann,1,m,a,tone,4\n",
    "flags.csv": "rater,item,model,category,score,excluded\nann,1,m,a,2,maybe\n",
    "true.csv": "rater,item,model,category,score,excluded\nann,1,m,a,2,false\nbob,1,m,a,2,true\n",
    "lines.txt": "the soup was bad .",
    "taken/model.json": "mine",
}
CREATE, REPORT = "study create --outside two.csv", "study report --ratings"
TRAIN, EVALUATE = "train DATA --no-evaluate BRIEFLY --out new", "evaluate MLE DATA -n 4 --no-save"
BRIEFLY = shlex.join(toy.flags(toy.GENERATOR | {"likelihood.min_steps": 2}))

# The command, the advice that it gets, and the command that follows it. `+` repeats the first.
CASES = [
    ("sample yelp/nothing", "The known models are", "sample yelp/mle -n 1"),
    ("sample yelp/catgan-compact", "Did you mean yelp/catgan-cnn?", "sample yelp/catgan-cnn -n 1"),
    ("sample MLE -c neutral", "Choose from: negative, positive", "+ -c negative"),
    ("sample MLE --device tpu", "auto, cpu, cuda", "+ --device cpu"),
    ("sample MLE --prefix Xylophonist", "Try other opening words", "+ --prefix The"),
    ("sample MLE --prefix 'the soup was so very very bad . the'", "Shorten it", "+ --prefix the"),
    ("sample MLE --drafts 4", "--drafts 1", "+ --drafts 1"),
    ("sample EDIT", "Use: catgan transfer", "transfer EDIT --to positive lines.txt"),
    ("transfer MLE --to positive lines.txt", "Use: catgan sample", "sample MLE"),
    ("transfer EDIT --to good lines.txt", "Choose from: negative, positive", "+ --to positive"),
    ("transfer EDIT --to positive windows.csv", "as UTF-8", "transfer EDIT --to positive two.csv"),
    (f"{EVALUATE} --best-rule --min-p 0.1", "not both", f"{EVALUATE} --min-p 0.1"),
    (f"{TRAIN} --method textgan", "catgan-lm, mle", "+ --method mle"),
    (f"{TRAIN} --method mle --out lines.txt", "Give --out a folder", "+ --out new"),
    (f"{TRAIN} --method mle --out taken", "another folder with --out", "+ --out new"),
    (f"{TRAIN} --method mle --from EDIT", "cannot start from", "+ --from MLE"),
    ("study create", "or a file of sentences", "+ --outside two.csv"),
    ("study create EDIT -n 2", "give --sources", "+ --sources DATA"),
    ("study create MLE --sources DATA", "for transfer models", "study create EDIT --sources DATA"),
    ("study create MLE --outside taken.csv", "Rename it", "+ --outside two.csv"),
    ("study create --outside one.csv --pairwise", "two systems", "+ --outside two.csv"),
    ("study create --outside unnamed.csv", "each of: model", "+ --outside two.csv"),
    ("study create --outside windows.csv", "--encoding cp1252", "+ --encoding cp1252"),
    (f"{CREATE} --consent unicode.txt", "--encoding utf-16", "+ --encoding utf-16"),
    (f"{CREATE} --consent consnet.txt", "no file", "+ --consent consent.txt"),
    (f"{CREATE} --questions qestion.json", "no file", "+ --questions question.json"),
    (f"{CREATE} --questions object.json", "a JSON list", "+ --questions question.json"),
    (f"{CREATE} --questions short.json", "5 anchors", "+ --questions question.json"),
    (f"{CREATE} --questions twice.json", "its own key", "+ --questions question.json"),
    (f"{CREATE} --wording sad", "CATEGORY=WORDS", f"{CREATE} --wording negative=sad"),
    ("study completion trial", "--code, --url or --rounds", "+ --rounds 2"),
    ("study completion trial --url javascript:x", "https://", "+ --url https://crowd.example"),
    ("study exclude trial nobody", "run: catgan study raters trial-", "study raters trial"),
    ("study raters", "Name the study. Choose from: other-", "+ other"),
    ("study export trial --out out.xls", ".csv, .jsonl, .parquet", "+ --out out.csv"),
    ("study report trial --format word", "latex", "+ --format latex"),
    ("study report trial --format csv --json", "not both", "study report trial --json"),
    ("study report --scale 1-7", "--ratings", "+ --ratings ratings.csv"),
    (f"{REPORT} ratings.csv trial", "not both", f"{REPORT} ratings.csv"),
    (f"{REPORT} ratings.csv --scale 7-1", "as in 1-7", "+ --scale 1-7"),
    (f"{REPORT} mark.csv", "--column score=NAME", "+ --column score=mark"),
    (f"{REPORT} mark.csv --column mark", "ROLE=COLUMN", f"{REPORT} mark.csv --column score=mark"),
    (f"{REPORT} topic.csv", "--column category=NAME", "+ --column category=topic"),
    (f"{REPORT} topic.csv", "--column category= with no name", "+ --column category="),
    (f"{REPORT} wide.csv", "--rater-columns", "+ --rater-columns ann,bob"),
    (f"{REPORT} asked.csv", "--column question=NAME", "+ --column question=on"),
    (f"{REPORT} flags.csv", "true or false", f"{REPORT} true.csv"),
]


@pytest.fixture
def folder(tmp_path, monkeypatch, home):
    """The working folder holds `FILES`, and the store two studies that have ratings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("catgan.paths.ASSETS", Path("nowhere"))  # The shipped studies are large.
    (tmp_path / "taken").mkdir()
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    sessions = Sessions(Registry(Store(home)), Mirror())
    for name in ("trial", "other"):
        sessions.registry.add(study := raters.short_rounds(raters.study(2, name=name)))
        raters.Rater(sessions.handle, study).round()


@pytest.mark.parametrize(("refused", "advice", "followed"), CASES, ids=[c[1] for c in CASES])
def test_the_advice_works(run, folder, trained, data, refused, advice, followed):
    def words(command):
        for word in shlex.split(command.replace("BRIEFLY", BRIEFLY)):
            if word in ("MLE", "EDIT"):
                yield trained(word.lower()).folder
            else:
                yield data if word == "DATA" else word

    assert advice in run(*words(refused), code=1)
    assert run(*words(followed.replace("+", refused)))


def test_the_advised_preset_and_methods_take_a_base():
    with pytest.raises(CatGANError, match="Add: --preset pretrained"):
        with_base(None, "compact", None, "some/base")
    with pytest.raises(CatGANError, match="Use --method") as caught:
        with_base(None, "pretrained", "seqgan", "some/base")
    for method in (None, *str(caught.value).partition("--method ")[2].rstrip(".").split(" or ")):
        assert with_base(None, "pretrained", method, "some/base") == {"base": "some/base"}
