import numpy as np
import pytest

from devoid import parse
from devoid.scoring import Calibration, Prompt, logic
from devoid.scoring.correction import project_out, subtract

NUMBERS = Calibration(shown=0, even=0)
YES, NO = 8.0, -8.0


def odds_for(query, **things):
    return {key: np.atleast_1d(things[key.text]) for key in logic.needs(query.tree)}


@pytest.mark.parametrize(
    ("text", "truths"),  # for (cat, dog) = yes yes, yes no, no yes, no no
    [
        ("cat -dog", [0, 1, 0, 0]),
        ("a cat and a dog", [1, 0, 0, 0]),
        ("cat or dog", [1, 1, 1, 0]),
        ("neither cat nor dog", [0, 0, 0, 1]),
        ("no dog", [0, 1, 0, 1]),
    ],
)
def test_truth_tables(text, truths):
    query = parse(text)
    odds = odds_for(query, cat=[YES, YES, NO, NO], dog=[YES, NO, YES, NO])
    for p in (
        logic.plausibility(query.tree, odds, NUMBERS),
        np.exp(logic.rank(query.tree, odds, NUMBERS)),
        np.exp(logic.choose(query.tree, odds, NUMBERS, 0.5)),
    ):
        assert p == pytest.approx(truths, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_claim_and_its_denial_are_complements_at_any_prior(seed):
    random = np.random.default_rng(seed)
    odds, prior = {Prompt("thing", "cat"): random.normal(0, 5, 50)}, random.uniform(0.01, 0.99)
    total = sum(np.exp(logic.choose(parse(text).tree, odds, NUMBERS, prior)) for text in ("a cat", "no cat"))
    assert total == pytest.approx(1)


def test_scores_are_finite_log_probabilities_that_never_reward_the_unwanted():
    query = parse("a cat or a bird, no dog")
    odds = odds_for(query, cat=np.full(201, 1.0), bird=np.full(201, -200.0), dog=np.linspace(-200, 200, 201))
    scores = logic.rank(query.tree, odds, NUMBERS)
    assert np.isfinite(scores).all()
    assert (scores <= 0).all()
    assert (np.diff(scores) <= 0).all()


def test_a_longer_caption_is_not_penalised_for_its_length():
    short, long = (parse(text) for text in ("a cat", "a cat and a dog"))
    chosen = [logic.choose(q.tree, odds_for(q, cat=0.0, dog=0.0), NUMBERS, 0.5) for q in (short, long)]
    assert np.exp(chosen).ravel() == pytest.approx([0.5, 0.5])


def test_no_target_at_all_ranks_before_one_subject_that_lacks_it():
    tree = parse("man without a hat").tree
    odds = {  # nobody has a hat; one of two has; the only one has
        Prompt("thing", "man"): np.full(3, YES),
        Prompt("thing", "hat"): np.array([NO, YES, YES]),
        logic.Instance(tree, True): np.array([YES, YES, NO]),
        logic.Instance(tree, False): np.array([NO, YES, YES]),
    }
    assert (np.diff(logic.rank(tree, odds, NUMBERS)) < 0).all()
    assert (logic.plausibility(tree, odds, NUMBERS) > 0.5).tolist() == [True, True, False]


def test_the_corrections_by_hand():
    caption, negated, anchor = np.array([3.0, 4, 0]), np.array([[0.0, 2, 0]]), np.array([0.0, 0, 1])
    assert subtract(caption, negated, anchor, 1).tolist() == [3, 2, 1]
    assert project_out(caption, negated, anchor, 0.5) == pytest.approx([3, 2, 0.5])


def test_several_negated_concepts_are_each_removed_once():
    caption, *negated = np.random.default_rng(0).normal(size=(3, 16))
    repeated = np.array([*negated, negated[0]])
    assert repeated @ project_out(caption, repeated, np.zeros(16), 1) == pytest.approx(0, abs=1e-9)
