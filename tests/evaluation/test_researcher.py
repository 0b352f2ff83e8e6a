"""The table for a paper: the user's classifier, the joint score, our models, and what is bold."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import catgan
from catgan.data.corpus import TransferTest
from catgan.errors import CatGANError
from catgan.evaluation import report
from catgan.evaluation.formats import render
from catgan.evaluation.pretrained import REVISIONS, Measures
from catgan.evaluation.transfer import shipped
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.comparison import comparable_groups
from catgan.metrics.likelihood import Scored
from catgan.metrics.transfer import fluent, meaning_kept
from catgan.models.catalogue import Catalogue
from catgan.models.pretrained import base

pytestmark = pytest.mark.usefixtures("home")
WORDS = ["^", "_", "hey", "Greetings", *"abcdef"]
CASUAL, FORMAL = ([f"{word} {letter}." for letter in "abcdef"] for word in WORDS[2:4])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Folders of tiny models. The classifier's second label is for a text that opens formally."""
    folder, core = (
        tmp_path_factory.mktemp("tiny"),
        Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "_")),
    )
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="^", pad_token="_"
    )
    torch.manual_seed(0)
    shape = {"vocab_size": len(WORDS), "initializer_range": 1.0}
    gpt = transformers.GPT2Config(
        n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0, **shape
    )
    bert = transformers.DistilBertConfig(dim=8, n_layers=1, n_heads=1, hidden_dim=8, **shape)
    networks = {
        "language": transformers.GPT2LMHeadModel(gpt),
        "encoder": transformers.DistilBertModel(bert),
        "tone": transformers.DistilBertForSequenceClassification(bert),
    }
    embeddings = networks["encoder"].requires_grad_(False).embeddings.word_embeddings.weight
    embeddings[2:4] = embeddings[1]  # The greeting changes no meaning.
    tone = networks["tone"].requires_grad_(False)
    for name, weights in tone.named_parameters():
        if "norm" not in name.lower():
            weights.zero_()
    tone.distilbert.embeddings.word_embeddings.weight[3, 0] = 1
    tone.pre_classifier.weight[0, 0] = tone.classifier.weight[1, 0] = tone.classifier.bias[0] = 1
    for name, network in networks.items():
        network.eval().save_pretrained(folder / name)
        words.save_pretrained(folder / name)
    return folder, networks


@pytest.fixture
def measures(tiny, monkeypatch):
    """The tiny models also stand in for ours in every command."""
    language, encoder = str(tiny[0] / "language"), str(tiny[0] / "encoder")
    monkeypatch.setattr(Measures.__init__, "__defaults__", (None, language, encoder, encoder))
    monkeypatch.setattr(Measures, "features", Measures.embeddings)
    return Measures(str(tiny[0] / "tone"))


def test_the_measures_agree_with_the_library_on_one_sentence_at_a_time(tiny, measures):
    texts, rows = ["Greetings b c a", "hey", "b b"], [[3, 5, 6, 4], [2], [5, 5]]
    language, encoder = tiny[1]["language"], tiny[1]["encoder"]
    starts = [torch.tensor([[0, *row]]) for row in rows]
    nats = sum(language(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in starts)
    scored = measures.nats(texts)
    assert (scored.nats.sum(), scored.tokens.sum()) == pytest.approx((nats, 7), rel=1e-4)
    means = torch.cat([encoder(torch.tensor([row])).last_hidden_state.mean(1) for row in rows])
    expected = (means / means.norm(dim=1, keepdim=True)).detach().numpy()
    assert measures.embeddings(texts) == pytest.approx(expected, abs=1e-4)
    assert measures.verdicts(texts) == ["label_1", "label_0", "label_0"]


def test_meaning_gives_no_credit_for_being_like_every_source():
    sources, between = np.eye(2), np.full((2, 2), 0.5**0.5)
    assert meaning_kept(sources, sources).tolist() == [1, 1]
    assert meaning_kept(sources, between) == pytest.approx([0, 0])
    assert meaning_kept(sources, np.array([[0.8, 0.6], [1, 0]])) == pytest.approx([0.5, 0])


def test_fluency_allows_twice_the_perplexity_and_a_less_likely_style():
    def scored(*perplexities):
        return Scored(4 * np.log(perplexities), np.full(4, 4))

    sources, rewrites = scored(10, 10, 30, 30), scored(59, 61, 59, 61)
    assert fluent(sources, rewrites, [0, 0, 1, 1]).tolist() == [1, 0, 1, 0]


def test_no_rewriter_has_used_a_measuring_model():
    catalogue = Catalogue(is_owners=False)
    manifests = [catalogue.checkpoints[name].manifest for name in catalogue.names("transfer")]
    used = json.dumps([manifest.settings for manifest in manifests]) + base.READER
    assert not [name for name in REVISIONS if name in used]


def test_a_classifier_judges_other_styles_sentence_by_sentence(
    run, tiny, measures, tmp_path, caplog
):
    test = tmp_path / "tone"
    (test / "test").mkdir(parents=True)
    for style, lines in (("casual", CASUAL), ("formal", FORMAL)):
        (test / "test" / f"{style}.txt").write_text("\n".join(lines))
    mine, sheet = tmp_path / "mine.txt", tmp_path / "each.csv"
    mine.write_text("\n".join([*FORMAL, *CASUAL[:3], *FORMAL[3:5], "."]))
    flags = (test, "--classifier", tiny[0] / "tone", "--json")
    result = json.loads(run("score", mine, *flags, "--systems", "--per-sentence", sheet))
    assert "label_0 = casual, label_1 = formal, which is right on 100%" in caplog.text
    assert result["measuring_models"]["accuracy"] == measures.own_classifier
    assert result["figures"]["accuracy"] == 75
    assert result["systems"]["copy the input"]["joint"] == 0

    rows = pd.read_csv(sheet).query("model == 'mine'")
    assert rows["accuracy"].tolist() == [100] * 9 + [0] * 3
    product = rows["accuracy"] * rows["meaning"] * rows["fluency"] / 100**2
    assert rows["joint"].tolist() == pytest.approx(product.tolist())
    assert result["figures"]["joint"] == pytest.approx(product.mean(), abs=0.01)
    assert product.mean() > 0
    compared = json.loads(run("compare", flags[0], mine, "--control", mine, *flags[1:]))
    assert compared["models"][str(mine)]["figures"]["accuracy"]["value"] == 75


def test_a_classifier_judges_samples_too(run, tiny, measures, tmp_path, monkeypatch):
    monkeypatch.setattr("catgan.evaluation.detector.MIN_SIDE", 4)
    monkeypatch.setattr("catgan.evaluation.detector.mauve", lambda *_: (0.0, 0.0, 0.0))
    texts = [f"{word} {a} {b}." for word in WORDS[2:4] for a in "abcdef" for b in "abcdefghijkl"]
    table = pd.DataFrame({"text": texts, "category": ["casual"] * 72 + ["formal"] * 72})
    table.to_csv(data := tmp_path / "data.csv", index=False)
    table.assign(text=[*texts[:108], *texts[:36]]).to_csv(mine := tmp_path / "m.csv", index=False)
    flags = ("--classifier", tiny[0] / "tone", "--json")
    assert json.loads(run("score", mine, data, *flags))["figures"]["classifier_accuracy"] == 0.75
    assert measures.own_classifier in run("score", mine, data, *flags[:2], "--format", "markdown")


def test_what_cannot_judge_is_refused_by_its_cause(tiny, measures, tmp_path):
    for address, cause in (
        (tiny[0] / "language", "not trained to classify"),
        (tmp_path / "absent", "is no folder"),
        ("nobody/nothing", "Could not download the classifier"),
    ):
        with pytest.raises(CatGANError, match=cause):
            Measures(str(address))
    with pytest.raises(CatGANError, match="is called 'sad'"):
        measures.categories_by_label({"happy": CASUAL, "sad": CASUAL})
    with pytest.raises(CatGANError, match="both directions"):
        measures.categories_by_label({"happy": CASUAL, "sad": []})


def test_a_classifier_is_refused_until_its_tokenizer_is_saved_too(tiny, measures, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny[0] / "tone")
    for part, name in ((tiny[1]["tone"], "model"), (tokenizer, "tokenizer")):
        with pytest.raises(CatGANError, match=f"holds no {name}.*save_pretrained"):
            Measures(str(tmp_path))
        part.save_pretrained(tmp_path)
    labels = Measures(str(tmp_path)).categories_by_label({"casual": CASUAL, "formal": FORMAL})
    assert labels == {"label_0": "casual", "label_1": "formal"}


def test_capitals_kept_for_the_classifier_change_no_count_of_words(measures):
    sources = {"casual": [["hey", "A", "b", "c"]], "formal": [["Greetings", "A", "b", "c"]]}
    lower = {style: [[word.lower() for word in rows[0]]] for style, rows in sources.items()}
    scorer = Scorer(TransferTest("tone", "test", sources, [sources], {}), None, measures)
    figures = scorer.evaluation(lower, systems=False).figures
    assert figures["bleu"] == figures["source_bleu"] == figures["words_kept"] == 100


def test_the_page_never_shows_the_users_classifier_as_ours(measures):
    sources = {"casual": list(map(str.split, CASUAL)), "formal": list(map(str.split, FORMAL))}
    test = TransferTest("tone", "test", sources, [], {"yelp/edit": sources, "theirs": sources})
    evaluation = Scorer(test, None, measures).evaluation(sources, systems=True)
    shown = comparable_groups({"mine": evaluation})[0]["mine"]
    assert evaluation.cells()["accuracy"] is not None
    assert shown.cells()["accuracy"] is shown.cells("theirs")["joint"] is None
    assert list(shown.systems) == ["copy the input", "theirs"]


def test_copying_and_a_stock_phrase_score_badly_by_the_real_models(pretrained):
    pairs = [
        ("the soup was cold and bland .", "the soup was hot and tasty ."),
        ("our waiter was rude to the kids .", "our waiter was kind to the kids ."),
        ("the hotel room was filthy .", "the hotel room was lovely ."),
        ("i hate this barber .", "i love this barber ."),
        ("parking here is a nightmare .", "parking here is a pleasure ."),
    ]
    bad, good = (list(map(str.split, side)) for side in zip(*pairs, strict=True))
    stock = {
        "negative": [["it", "was", "great", "."]] * 5,
        "positive": [["it", "was", "bad", "."]] * 5,
    }
    test = TransferTest("pairs", "test", {"negative": bad, "positive": good}, [], {"stock": stock})
    flipped = {"negative": good, "positive": bad}
    result = pretrained(lambda: Scorer(test, None, Measures()).evaluation(flipped, systems=True))
    assert result.systems["stock"]["accuracy"] == result.systems["copy the input"]["meaning"] == 100
    assert max(scores["joint"] for scores in result.systems.values()) < 10
    assert result.figures["joint"] > 35


def test_only_a_clear_lead_is_bold_and_a_baseline_is_no_rival(trained, corpus):
    negative, positive = corpus.test.values()
    flipped = {"negative": positive, "positive": negative}
    nearly = flipped | {"negative": [negative[0], *positive[1:]]}

    def bold_cells(ours, theirs):
        test = TransferTest("toy", "test", corpus.test, [flipped], {"rival": theirs})
        evaluation = Scorer(test, trained("edit").judge, None).evaluation(ours, systems=True)
        table, differences = report.tables(evaluation, "rival", typeset=True)
        assert not differences.bold
        assert render([table], "latex").count(r"\textbf") == len(table.bold)
        return [(table.rows[row][0], table.header[column]) for row, column in table.bold]

    assert bold_cells(flipped, nearly) == []
    assert bold_cells(flipped, corpus.test) == [
        ("rival (yours)", h) for h in ("Accuracy ↑", "BLEU ↑")
    ]
    assert bold_cells(corpus.test, flipped) == [("rival", h) for h in ("Accuracy ↑", "BLEU ↑")]


def test_shipped_models_join_the_systems_and_a_slow_one_only_if_asked(
    trained, corpus, tmp_path, monkeypatch, caplog
):
    folder = shutil.copytree(trained("edit").folder, tmp_path / "shipped" / "toy" / "edit")
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path / "shipped")
    test, model = TransferTest.of(corpus), catgan.load(folder)
    expected = {"toy/edit": shipped.rewritten(model, test.sources, progress=False)}
    assert shipped.with_shipped(test, False).systems == expected
    assert not shipped.with_shipped(test, False, model.checkpoint.weights_digest).systems

    monkeypatch.setattr(Catalogue, "bases", lambda *_: {"toy/edit": None})
    assert shipped.with_shipped(test, True).systems == expected
    assert not shipped.with_shipped(test, False).systems
    assert "toy/edit is left out without --pretrained" in caplog.text


def test_evaluate_takes_a_classifier_and_warns_of_a_models_own_base(
    run, trained, data, tiny, measures, monkeypatch, caplog
):
    monkeypatch.setattr(Measures, "labels", ["negative", "positive"])
    own_base = base.Base(name=measures.language)
    monkeypatch.setattr("catgan.evaluation.transfer.scoring.base_of", lambda _: own_base)
    flags = ("--classifier", tiny[0] / "tone", "--no-save", "--json")
    result = json.loads(run("evaluate", trained("edit").folder, data, *flags))
    assert result["conditions"]["classifier"] == measures.own_classifier
    assert result["figures"]["accuracy"] == 50  # It gives every toy sentence its first label.
    assert "also measures fluency" in caplog.text
    assert "no drafts" in run("evaluate", trained("edit").folder, data, "--drafts", 2, code=1)
