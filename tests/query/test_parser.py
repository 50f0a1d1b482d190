import pytest

from devoid.query import MAX_LENGTH, And, Concept, Not, Or, QueryError, Subject, cues, parse


def split(names):
    return tuple(filter(None, names.split("|")))


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("a street with no cars", "street", "cars"),
        ("PERSON  NOT WEARING A HELMET", "person", "helmet"),
        ("a dog that isn’t black", "dog", "black"),
        ("a dog that isnt black", "dog", "black"),
        ("no people", "", "people"),
        ("cat -dog", "cat", "dog"),
        ("like this one, without people", "", "people"),
        ("a goat that is nowhere near a fence", "goat", "fence"),
        ("a goat anywhere but in a barn", "goat", "barn"),
        ("The photo has both a mug and a kettle, but lacks any stools", "mug|kettle", "stools"),
        ("A lamp appears here, whereas a rug does not.", "lamp", "rug"),
        ("A ladder is nowhere to be seen in this picture", "", "ladder"),
        ("Conspicuously absent from the scene is a kettle", "", "kettle"),
        ("no tram can be seen rolling by", "", "tram"),
        ("a pond devoid of ducks", "pond", "ducks"),
        ("a room with neither windows nor doors", "room", "windows|doors"),
        ("a path without signs, bins or benches", "path", "signs|bins|benches"),
        ("a man with no coat and a long beard", "man with a long beard", "coat"),
        ("tea rather than coffee", "tea", "coffee"),
        ("show me everything except screenshots", "", "screenshots"),
        ("a cloudless sky", "sky", "cloud"),
        ("a car-free square", "square", "car"),
        ("a non-red door", "door", "red"),
        ("a disconnected cable", "cable", "connected"),
        ("an incomplete puzzle", "puzzle", "complete"),
        ("a deserted pier", "pier", "people"),
        ("no swimmers in the lake", "lake", "swimmers"),
        ("a man not without a hat", "man|hat", ""),
        ("a city with no shortage of bikes", "city|bikes", ""),
        ("not only cats but also dogs", "cats|dogs", ""),
        ("nothing but sand", "sand", "anything else"),
        ("a lane with no stop sign", "lane", "stop sign"),
        ("photos without me", "", "me"),
    ],
)
def test_wanted_and_unwanted(text, wanted, unwanted):
    query = parse(text)
    assert (query.wanted, query.unwanted) == (split(wanted), split(unwanted))


@pytest.mark.parametrize(
    "text",
    [
        "stainless steel pan",
        "nurse in uniform",
        "indoor display",
        "wireless mouse",
        "no parking sign",
        'mug with "not today" on it',
        "tram no. 7",
        "salt and pepper shakers",
        "?",
    ],
)
def test_text_without_negation_stays_whole(text):
    assert (parse(text).wanted, parse(text).unwanted, cues(text)) == ((text,), (), ())


def test_scope_ends_at_the_verb():
    text = "a man with no hat rides a bike"
    query = parse(text)
    (negation,) = query.negations
    assert (text[slice(*negation.cue)], text[slice(*negation.scope)]) == ("no", "hat")
    assert query.affirmative == "a man rides a bike"
    assert query.tree.concept.kind == "caption"
    assert [(text[slice(*span)], role) for span, role in query.marks] == [
        ("man", "wanted"), ("no", "cue"), ("hat", "unwanted"), ("rides a bike", "wanted"),
    ]  # fmt: skip


def test_tree_shapes():
    assert isinstance(parse("cat or dog").tree, Or)
    assert parse("cat, not a cartoon").tree.operands[1].operand.kind == "style"
    assert parse("not blurry").tree.operand.kind == "style"
    assert not parse("a man without a hat").tree.bound
    assert parse("a man not wearing a hat").tree.bound
    assert [type(node) for node in parse("a man, with no hat in sight").tree.operands] == [Concept, Not]


@pytest.mark.parametrize(
    ("affirmative", "negated", "noun", "kind", "phrase"),
    [
        ("green tram", "tram that is not green", "tram", "state", "green tram"),
        ("cat that is sleeping", "cat that isn't sleeping", "cat", "state", "cat sleeping"),
        ("peeled banana", "an unpeeled banana", "banana", "state", "peeled banana"),
        ("woman with a hat", "hatless woman", "woman", "part", "woman with a hat"),
        ("chef wearing an apron", "chef with no apron on", "chef", "worn", "chef wearing an apron"),
        ("boy holding a kite", "boy who does not hold a kite", "boy", "held", "boy holding a kite"),
        ("sofa with someone on it", "sofa with nobody on it", "sofa", "on", "sofa with a person on it"),
        ("dog next to a car", "dog not next to a car", "dog", "relation", "dog next to a car"),
    ],
)
def test_twins_share_their_condition(affirmative, negated, noun, kind, phrase):
    yes, no = parse(affirmative).instance, parse(negated).instance
    assert yes.noun == no.noun == noun
    for condition in (yes.conditions, no.conditions.operand):
        assert (condition.kind, condition.phrase) == (kind, phrase)


@pytest.mark.parametrize("noun", ["dining table", "traffic light", "hot dog"])
def test_compounds_have_no_conditions(noun):
    assert (parse(noun).instance.noun, parse(noun).instance.conditions) == (noun, And(()))


def test_instance_with_several_conditions_or_no_subject():
    subject = parse("man in a blue shirt without glasses").instance
    worn, lacking = subject.conditions.operands
    assert isinstance(subject, Subject)
    assert (worn.kind, worn.target, lacking.operand.target) == ("worn", "blue shirt", "glasses")
    assert parse("no people").instance is None


def test_exclusions_are_taken_as_typed():
    assert parse("Strand", ["Menschen", "犬"]).describe() == "wanted: strand; unwanted: Menschen, 犬"
    assert parse("", ["no parking"]).unwanted == ("no parking",)


def test_cues_cover_the_affix_alone():
    text = "an unlit, windowless hall that isn't tidy and lacks chairs"
    assert [(text[slice(*span)], kind) for span, kind in cues(text)] == [
        ("un", "prefix"), ("less", "suffix"), ("n't", "contraction"), ("lacks", "absence"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"), [(" ", "empty"), ("a" * (MAX_LENGTH + 1), "limit"), ("not " * 20 + "red", "nests")]
)
def test_refusals(text, cause):
    with pytest.raises(QueryError, match=cause):
        parse(text)
