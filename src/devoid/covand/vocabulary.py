"""The attributes that the local route tries, by the kind of thing. Each completes "the thing is ..."."""

from typing import NamedTuple

from devoid.query.phrases import article, indefinite
from devoid.vocabulary import entries, meaning


class Group(NamedTuple):
    """Rival attributes, of which one at most is present. `words` answer `question`, where there is one.

    A group that is not `deniable` describes a box, but is in no caption.
    """

    attributes: tuple[str, ...]
    question: str = ""
    words: tuple[str, ...] = ()
    deniable: bool = True


def _choice(question: str, frame: str, words: str) -> Group:
    attributes = (frame.format(word, a=article(word)) for word in words.split())
    return Group(tuple(attributes), question, tuple(words.split()))


def _listed(attributes: str) -> tuple[str, ...]:
    return tuple(attributes.split(", "))


def _colour(words: str = "red orange yellow green blue purple pink brown black white grey") -> Group:
    return _choice("What color is the {}?", "{}", words)


def _material(words: str) -> Group:
    """Most things are made of several materials, and paint or cloth hides them."""
    return Group(tuple(f"made of {word}" for word in words.split()), deniable=False)


def _worn(place: str) -> tuple[str, ...]:
    """What the vocabulary puts on one place of a body, at an everyday level: hat, not headwear or fedora."""
    table, found = entries(), []
    for entry in table.values():
        above = table.get(entry.parent or "")
        is_top = not (above and above.worn)
        is_under_top = above and above.worn and not (above.parent and table[above.parent].worn)
        if entry.worn == place and ((is_top and len(entry.kinds) < 2) or is_under_top):
            grows = "part" in entry.traits
            found.append(f"{'with' if grows else 'wearing'} {indefinite(entry.name)}")
    return tuple(found)


def _parts(category: str) -> tuple[str, ...]:
    return tuple(f"with {indefinite(name.removeprefix('animal '))}" for name in meaning(category).kinds[1:])


# All boxes of a photo share its setting, so a caption never denies one.
SETTINGS = (
    _listed("indoors, outdoors"),
    _listed(
        "in a kitchen, in a bathroom, in a bedroom, in a living room, in an office, in a restaurant, "
        "in a shop, on a street, at a beach, in the mountains, in a field, at a sports ground, at a station"
    ),
)

# Judged by the photo encoder and the answerer.
GROUPS = {
    "person": (
        _choice(
            "What color is the {}'s top?",
            "wearing {a} {} top",
            "red orange yellow green blue purple pink brown black white grey",
        ),
        _choice("What color is the {}'s hair?", "with {} hair", "blond brown black grey"),
        _choice("Is the {} sitting or standing?", "{}", "sitting standing"),
        Group(_listed("wearing shorts, wearing a skirt, wearing trousers")),
    ),
    "animal": (_colour("black white brown grey"), Group(_listed("standing, sitting, lying down, running"))),
    "vehicle": (_colour(),),
    "furniture": (_colour(), _material("wood metal plastic leather fabric stone")),
    "food": (
        _colour("red yellow green brown white pink"),
        Group(_listed("on a plate, in a box, in a basket")),
    ),
    "container": (_colour(), _material("glass plastic metal paper ceramic")),
    "device": (_colour(), Group(_listed("turned on, turned off"))),
    "thing": (_colour(), _material("wood metal fabric plastic")),
}

# Shade and lighting turn each of these colours into the other, so neither is denied where the other is seen.
LOOK_ALIKES = ({"grey", "white"}, {"grey", "black"}, {"grey", "brown"})

# Only a face that is in view can settle these.
ON_THE_FACE = (*_worn("face"), "smiling")

# Judged by the detector and the answerer. Both mistake those of one row for each other, so only the
# likeliest of a row can be present.
DETAILS = {
    "person": (
        _worn("head"),
        _worn("face"),
        _worn("torso"),
        ("smiling",),
        _listed("eating, jumping, lying down"),
    ),
    "animal": (_worn("body"), _parts("animal part")),
    "vehicle": (_parts("vehicle part"),),
    "food": (("sliced",), _listed("with cheese, with chocolate, with cream, with meat, with vegetables")),
}

# A noun is of the kind whose words lie nearest to it, by the text encoder's own sense of them.
KINDS = {
    "person": ("human", "man", "woman", "child", "worker"),
    "animal": ("animal", "mammal", "pet", "livestock", "wild animal", "songbird"),
    "vehicle": ("vehicle", "motor vehicle", "aircraft", "watercraft", "railway vehicle", "two-wheeler"),
    "furniture": ("furniture", "seat", "desk"),
    "food": ("food", "fruit", "vegetable", "dessert", "fast food"),
    "container": ("container", "drinkware", "crockery", "jar"),
    "device": ("electronic device", "home appliance", "computer"),
    "carried": ("sports equipment", "luggage", "bag", "clothing accessory", "hand tool", "cutlery", "toy"),
    "thing": ("object", "plant", "street sign", "bathroom fixture", "building", "ornament"),
}
