"""The attributes that the local route tries, by the kind of thing. Each completes "the thing is ..."."""

from typing import NamedTuple


class Group(NamedTuple):
    """Rival attributes, of which one at most is present. `words` answer `question`, where there is one."""

    attributes: tuple[str, ...]
    question: str = ""
    words: tuple[str, ...] = ()
    of_scene: bool = False  # seen in the whole photo rather than in the box
    is_detail: bool = False  # too small a part of the crop to move the encoder much


def _choice(question: str, frame: str, words: str, of_scene: bool = False) -> Group:
    return Group(tuple(map(frame.format, words.split())), question, tuple(words.split()), of_scene)


def _rivals(attributes: str, of_scene: bool = False) -> Group:
    return Group(tuple(attributes.split(", ")), of_scene=of_scene)


def _each(attributes: str) -> list[Group]:
    return [Group((attribute,)) for attribute in attributes.split(", ")]


def _details(attributes: str) -> list[Group]:
    return [group._replace(is_detail=True) for group in _each(attributes)]


def _colour(words: str = "red orange yellow green blue purple pink brown black white grey") -> Group:
    return _choice("What color is the {}?", "{}", words)


def _material(words: str) -> Group:
    return _choice("What is the {} made of?", "made of {}", words)


_GROUND = _rivals("on grass, on snow, on sand, in water, on a road, on the floor, on a table")
_SCENE = (
    _choice("Is the {} indoors or outdoors?", "{}", "indoors outdoors", of_scene=True),
    _rivals(
        "in a kitchen, in a bathroom, in a bedroom, in a living room, in an office, in a restaurant, "
        "in a shop, on a street, at a beach, in the mountains, in a field, at a sports ground, at a station",
        of_scene=True,
    ),
)

ATTRIBUTES = {
    "person": (
        _choice(
            "What color is the {}'s top?",
            "wearing a {} top",
            "red yellow green blue purple pink black white grey",
        ),
        _choice("What color is the {}'s hair?", "with {} hair", "blond brown black grey"),
        _choice("Is the {} sitting or standing?", "{}", "sitting standing"),
        _rivals("wearing a jacket, wearing a t-shirt, wearing a suit, wearing a dress, wearing a sweater"),
        _rivals("wearing shorts, wearing jeans, wearing a skirt, wearing trousers"),
        _rivals("with long hair, with short hair"),
        *_details("wearing a hat, wearing glasses, wearing sunglasses, wearing gloves, wearing a scarf"),
        *_details("with a beard, smiling"),
        *_each("eating, jumping, lying down"),
        _GROUND,
        *_SCENE,
    ),
    "animal": (
        _colour("black white brown grey"),
        _rivals("standing, sitting, lying down, running"),
        *_details("with a collar, with horns, with stripes, with feathers"),
        _GROUND,
        *_SCENE,
    ),
    "vehicle": (_colour(), *_details("with wheels, with wings"), _GROUND, *_SCENE),
    "furniture": (_colour(), _material("wood metal plastic leather fabric stone"), _GROUND, *_SCENE),
    "food": (
        _colour("red yellow green brown white pink"),
        _rivals("on a plate, in a box, in a basket"),
        *_each("sliced"),
        *_details("with cheese, with chocolate, with cream, with meat, with vegetables"),
        *_SCENE,
    ),
    "container": (
        _colour(),
        _material("glass plastic metal paper ceramic"),
        _GROUND,
        *_SCENE,
    ),
    "device": (_colour(), _rivals("turned on, turned off"), *_details("with a screen"), *_SCENE),
    "thing": (_colour(), _material("wood metal fabric plastic"), *_each("striped"), _GROUND, *_SCENE),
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
