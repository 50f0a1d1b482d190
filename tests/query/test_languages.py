import pytest

from devoid.query import parse


@pytest.mark.parametrize(
    ("text", "language", "wanted", "unwanted"),
    [
        ("una calle sin coches ni motos", "es", "calle", "coches|motos"),
        ("no hay coches en la calle", "es", "calle", "coches"),
        ("hombre que no lleva sombrero", "es", "hombre", "sombrero"),
        ("sin personas", "es", "", "personas"),
        ("uma cozinha sem cadeiras", "pt", "cozinha", "cadeiras"),
        ("un homme qui ne porte pas de chapeau", "fr", "homme", "chapeau"),
        ("pas de chiens", "fr", "", "chiens"),
        ("un giardino senza fiori", "it", "giardino", "fiori"),
        ("Mann, der keinen Hut trägt", "de", "mann", "hut"),
        ("eine Küche mit Tisch aber ohne Stühle", "de", "küche|tisch", "stühle"),
        ("een straat zonder fietsen", "nl", "straat", "fietsen"),
        ("ogród bez kwiatów", "pl", "ogród", "kwiatów"),
        ("улица, на которой нет машин", "ru", "улица", "машин"),
        ("bulutsuz gökyüzü", "tr", "gökyüzü", "bulut"),
        ("arabası olmayan bir sokak", "tr", "sokak", "arabası"),
        ("没有汽车和树的街道", "zh", "街道", "汽车|树"),
        ("車や人がいない通り", "ja", "通り", "車|人"),
        ("帽子をかぶっていない男性", "ja", "男性", "帽子"),
        ("자전거가 없는 거리", "ko", "거리", "자전거"),
        ("구름 없는 하늘", "ko", "하늘", "구름"),
    ],
)
def test_negation_is_read_without_a_setting(text, language, wanted, unwanted):
    query = parse(text)
    assert (query.language, "|".join(query.wanted), "|".join(query.unwanted)) == (language, wanted, unwanted)


@pytest.mark.parametrize(
    "text",
    ["original sin painting", "die cast car", "pas de deux dancers", "a cul de sac at night", "sushi ramen"],
)
def test_english_with_a_foreign_word_stays_english(text):
    query = parse(text)
    assert query.language == "en" and not query.unwanted


@pytest.mark.parametrize("text", ["ranta ilman ihmisiä", "شاطئ بدون ناس"])
def test_a_language_without_a_table_points_to_the_option(text):
    assert "negation is not read" in (reading := parse(text).describe()) and "--not" in reading


def test_no_means_in_the_in_portuguese():
    assert not parse("cachorro no parque").unwanted
