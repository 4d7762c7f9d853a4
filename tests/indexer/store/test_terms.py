"""Which typed words find which written ones, before any database is asked."""

# ruff: noqa: RUF001

import pytest

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.words.sentence import Sentence
from gtpsearch.indexer.store.words.terms import read

FINDS = {
    "Wroclaw": "Wrocław",
    "Tromso": "Tromsø",
    "Da Nang": "Đà Nẵng",
    "Diyarbakir": "Diyarbakır",
    "DİYARBAKIR": "Diyarbakır",
    "soeur": "Ma sœur",
    "ذهب الولد": "ذَهَبَ الوَلَدُ",
    "שלום עולם": "שָׁלוֹם עוֹלָם",
    "서울": "내일 서울에서 만나요",
    "Łódź": "Lodz",
    "the CAFE": "Le cafe\u0301!",
    "strasse": "STRAẞE",
    "Thingvellir": "Þingvellir",
    "Aero": "Ærø",
    "Hawaii": "Hawaiʻi",
    "office": "oﬃce",
    "tokyo 2020": "ＴＯＫＹＯ　２０２０",
    "wunderbar": "wun\u00adder\u200dbar\u200f",
    "thé": "Un thé vert",
    "dont panic": "Don\u2019t panic.",
    "don't": "don´t",
    "dog": "Two dogs",
    "running families": "The family runs",
    "going": "go",
    "decorated": "decorating",
    "business": "businesses",
    "amour": "l'amour",
    "James": "James's dog",
    "James's": "James",
    "Istanbul": "İstanbul'da",
    "beach trip 2019": "BeachTrip2019_final",
    "ecole ete": "ÉcoleÉté",
    "NYC trip": "NYCTrip",
    "iPhone": "my iphone",
    "елка": "Ёлки",
    "Москва": "в Москве\u0301",
    "ΑΘΗΝΑ": "της Αθήνας",
    "οδος": "ὁδός",
    "احمد": "أحمـــد",
    "اسلام": "ﺇﺳﻼﻡ",
    "مدرسة": "بالمدرسه",
    "1402": "سال ۱۴۰۲",
    "٢٠١٩": "२०१९",
    "میخواهم": "می\u200cخواهم",
    "می خواهم": "می\u200cخواهم",
    "كتاب": "کتاب\u200cها",
    "צהל": 'צה"ל',
    "ספר": "בֵּית־סֵפֶר",
    "ガイド": "ｶﾞｲﾄﾞ",
    "カメラ": "デジタルカメラを買う",
    "灯塔": "宝藏埋在灯塔下面",
    "狗": "一只狗在跑",
    "灯塔 宝藏": "寶藏埋在燈塔下面",
    '"開始"': "新的开始",
    "서울에서": "서울은",
    "서울 고양이": "서울로 고양이들이",
    "집": "집으로",
    "iphone": "iPhone을",
    "हिन्दी": "मैं हिन्दी बोलता",
    "किताब": "किताबें",
    "जिंदगी": "ज़िंदगी",
    "ทะเล": "ฉันชอบไปทะเลมาก",
    "น้ำ": "ฉันอยากดื่มน้ำ",
    "๒๕๖๐": "ปี2560",
    '"to be or not to be"': "To be, or not to be: that is it",
    '"beach trip"': "BeachTrip2019",
    '"ma soeur"': "Ma sœur",
    '"埋在灯塔"': "宝藏埋在灯塔下面",
    '"old lighthouse" at dawn': "the old lighthouse",
}
DOES_NOT_FIND = {
    "news": "new",
    "new": "the news",
    "animal": "animation",
    "university": "universe",
    "important": "import",
    "evening": "even",
    "his": "hi",
    "hard": "hardly",
    "won": "I won't",
    "hell": "he'll",
    "thé": "the",
    "cat 猫": "a dog 狗",
    "мой": "мои",
    "кот": "kot",
    "مدرسة": "مدرس",
    "かき": "かぎ",
    "パン": "パンダ",
    "ハン": "パン",
    "사과": "사",
    "종이": "종",
    "바다": "바람",
    "काम": "कम",
    "पानी": "पान",
    "ข้าว": "ข่าว",
    "มา": "ชอบมาก",
    '"dog runs"': "dogs running",
    '"dog"': "dogs",
    '"the old lighthouse"': "an old lighthouse",
    '"old lighthouse"': "old red lighthouse",
    '"old" "new"': "old",
}


def finds(typed, said):
    sentence = Sentence.of(typed)
    assert sentence.wanted
    return sentence.match([Line("subtitle", said, 0, 1)], [read(said)]) is not None


def test_words_are_found_however_they_are_written():
    assert [pair for pair in FINDS.items() if not finds(*pair)] == []


def test_other_words_are_not():
    assert [pair for pair in DOES_NOT_FIND.items() if finds(*pair)] == []


@pytest.mark.parametrize(
    "marks", ['""', "“”", "„“", "””", '“"', "«»", "»«", "‘’", "「」", "『』", "＂＂"]
)
def test_quotes_as_people_type_them(marks):
    sentence = Sentence.of("dogs {}It isn’t the end{}, running".format(*marks))
    assert (sentence.quotes, sentence.terms) == ((("it", "isnt", "the", "end"),), ("dog", "run"))


@pytest.mark.parametrize(
    "text",
    [
        '"a dog',
        'a dog"',
        'a "" dog "!"',
        'a 12" or a 14" pizza',
        "rock ‘n’ roll",
        "'90s kids' toys",
    ],
)
def test_marks_that_quote_nothing_are_ignored(text):
    sentence = Sentence.of(text)
    assert (sentence.quotes, sentence.terms) == ((), read(text).terms)
