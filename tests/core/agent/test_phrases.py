from typing import get_args

import pytest

from core.agent.phrases import Phrase, phrase

QUESTIONS = [
    "Where is the manual?",
    "¿Dónde está el manual?",
    "Onde está o meu manual?",
    "Où est le manuel ?",
    "Dove sono le istruzioni per oggi?",
    "Handbuch\n\nWo liegt das?",
    "Waar is het handboek?",
    "Gdzie jest instrukcja?",
    "Bu kılavuz nerede?",
    "Di mana panduan ini?",
    "Tài liệu của tôi ở đâu?",
    "Где руководство?",
    "Де є посібник?",
    "マニュアルはどこですか？",
    "手册在哪里？",
    "설명서는 어디에 있나요?",
    "أين الدليل؟",
]


@pytest.mark.parametrize("name", get_args(Phrase))
def test_each_language_has_its_own_words(name):
    assert len({phrase(name, question) for question in QUESTIONS}) == len(QUESTIONS)
    assert phrase(name, "Πού είναι το εγχειρίδιο;") == phrase(name, QUESTIONS[0])


def test_thanks_are_answered_in_their_own_language():
    assert phrase("courtesy", "ok, muchas gracias") == phrase("courtesy", QUESTIONS[1])
