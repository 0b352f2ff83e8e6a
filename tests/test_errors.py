import json
import pickle

from catgan.errors import CatGANError, Message, Option

ADVICE = Message("Try ", Option("text_column", 2), " or ", Option("no_header"), ".")


def test_each_face_words_the_options_and_leaves_the_users_text_alone():
    error = CatGANError("There is no column '--sheet'. ", ADVICE)
    assert str(error) == "There is no column '--sheet'. Try --text-column 2 or --no-header."
    worded = error.message.worded(lambda option: option.name.upper())
    assert worded == "There is no column '--sheet'. Try TEXT_COLUMN or NO_HEADER."


def test_the_options_survive_the_way_to_another_process():
    assert Message.from_json(json.loads(json.dumps(ADVICE.as_json()))).parts == ADVICE.parts
    assert pickle.loads(pickle.dumps(CatGANError(ADVICE))).message.parts == ADVICE.parts
