"""What the first stage keeps of real photos' best results: python benchmarks/first_stage.py FOLDER...

Each query is searched with every file scored in full, and by default. The first stage is also cut off at
1% of the files, with no widening.
"""

import sys

import numpy as np

import devoid

QUERIES = {
    "a thing": ("a bottle", "a spoon", "a bicycle", "vehicles", "a lamp", "a flag", "a clock", "a bird"),
    "no thing": ("no people", "no cars", "no text", "no animals", "no faces", "no trees", "no windows"),
    "a place without": (
        "a street with no cars", "a kitchen, no people", "a beach without boats", "a bedroom without a lamp",
    ),
    "a subject's conditions": (
        "a dog without a leash", "a man not wearing a hat", "a table without plates",
        "person without a helmet", "a woman with an umbrella", "a bus that is not red", "two dogs",
        "a vehicle, not a car", "a child playing outside, not blurry", "a person wearing glasses",
    ),
    "other words": (
        "a gargoyle", "a drainpipe", "a sundial", "a windsock", "a balustrade", "no gargoyles",
        "a house without a downspout", "a street with no manholes",
    ),
}  # fmt: skip


def share(found: list, best: list) -> float:
    return len(set(found) & set(best)) / len(best) if best else 1.0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    library = devoid.Library(sys.argv[1:])
    library.update()
    snapshot = library.snapshot()
    stage, cut = library.first_stage(snapshot), len(snapshot) // 100
    print(f"{len(snapshot):,} photos. Top 20 by default; top 3 and top 20 within the first stage's {cut}")
    for kind, texts in QUERIES.items():
        rows = []
        for text in texts:
            best = [match.path for match in library.search(text, shortlist=False)]
            scorer = library.models.scorer([devoid.parse(text)])
            estimated = stage.scan(scorer, lambda each, s=scorer: each.answers(s.claims[0]))
            leading = [
                snapshot.path(file) for file in np.lexsort((-estimated.score, ~estimated.listed))[:cut]
            ]
            found = [match.path for match in library.search(text)]
            rows.append([share(found, best), share(leading, best[:3]), share(leading, best)])
        print(f"{kind}: " + ", ".join(f"{each:.1%}" for each in np.mean(rows, 0)), flush=True)
