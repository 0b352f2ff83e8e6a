import pytest
import torch

from catgan.data.batches import Encoded
from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.vocabulary import UNKNOWN, Vocabulary
from catgan.errors import CatGANError

LINES = [f"sentence {i} ." for i in range(20)]


def folder_with(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path


def test_split_folders_load_whole(data, corpus):
    loaded = load_corpus(data)
    assert (loaded.train, loaded.valid, loaded.test) == (corpus.train, corpus.valid, corpus.test)


def test_a_tenth_is_held_out_when_there_is_no_validation_text(tmp_path):
    corpus = load_corpus(folder_with(tmp_path, {"a.txt": "\n".join(LINES)}))
    assert len(corpus.valid["a"]) == 2
    assert len(corpus.test["a"]) == 2
    assert sorted(corpus.train["a"] + corpus.valid["a"] + corpus.test["a"]) == sorted(
        map(str.split, LINES)
    )


def test_files_as_people_save_them_read_the_same(tmp_path):
    clean = folder_with(tmp_path / "clean", {"train/a.txt": "\n".join(LINES)})
    content = "\ufeff" + "  \r\n\r\n".join(LINES).replace(" ", "\t")
    messy = folder_with(tmp_path / "m[1]", {"Train/a.TXT": content, "Train/._a.txt": b"\xff"})
    assert load_corpus(messy).train == load_corpus(clean).train


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.docx": "x"}, "no training text"),
        ({"a.txt": ""}, "at least two"),
        ({"a.txt": "one line"}, "at least two"),
        ({"a.txt": "café\nthé".encode("latin-1")}, "Save it as UTF-8"),
        ({f"{i}.txt": "x\ny" for i in range(201)}, "200 categories"),
    ],
)
def test_bad_data_names_its_cause(tmp_path, files, message):
    with pytest.raises(CatGANError, match=message):
        load_corpus(folder_with(tmp_path, files))


def test_overlong_lines_are_left_out_aloud(tmp_path, caplog):
    corpus = load_corpus(folder_with(tmp_path, {"a.txt": "\n".join([*LINES, "x " * 101])}))
    assert corpus.max_length == 3
    assert "Dropped 1 sentences of more than 60 tokens" in caplog.text


def test_references_stay_aligned_with_their_sources(tmp_path):
    files = {"test/a.txt": "\n".join(LINES), "references/0/a.txt": "\n".join(LINES).upper()}
    test = load_transfer_test(folder_with(tmp_path, files)).at_most(10, seed=1)
    assert len(test.sources["a"]) == 5
    assert [row[1] for row in test.references[0]["a"]] == [row[1] for row in test.sources["a"]]
    folder_with(tmp_path, {"published/short/a.txt": "one"})
    with pytest.raises(CatGANError, match="line for line"):
        load_transfer_test(tmp_path)


def test_an_epoch_has_every_sentence_once(corpus):
    text = Encoded.of(corpus.train, Vocabulary.build(corpus.counts, 100))
    assert sorted(torch.cat(text.shuffled(7, seed=1)).tolist()) == list(range(len(text)))


def test_a_word_spelled_like_a_mark_is_only_unknown(corpus):
    counts = corpus.counts.copy()
    counts.update(["</s>", "<pad>"] * 1000)
    assert Vocabulary.build(counts, 1).encode([".", "</s>", "<pad>"]) == [4, UNKNOWN, UNKNOWN]


def test_a_transfer_test_in_ordinary_text_is_split_as_the_rewrites_are(tmp_path):
    files = {"test/neg.txt": "It wasn't Fun, sadly.", "references/0/neg.txt": "It was Fun!"}
    files |= {"test/pos.txt": "Great, really.", "references/0/pos.txt": "Dull, really."}
    test = load_transfer_test(folder_with(tmp_path, files))
    assert test.sources["neg"] == [["it", "was", "n't", "fun", ",", "sadly", "."]]
    assert test.references[0]["neg"] == [["it", "was", "fun", "!"]]
