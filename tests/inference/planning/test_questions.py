import numpy as np
import pytest
from evaluation_simulations import complete

import outof
from outof.cli.terminal_plan import describe
from outof.inference.leaderboard.pairs import compare_pairs
from outof.inference.planning.questions import questions_needed


def test_one_attempt_has_connors_size_for_mcnemars_test():
    # Models at 60% and 50% that are both right on 40% disagree on 30%, for which Connor's formula gives 234.
    similarity = (0.4 - 0.6 * 0.5) / np.sqrt(0.24 * 0.25)
    assert outof.plan(rate=0.5, difference=0.1, similarity=similarity).to_dict() == {
        "total": 234,
        "questions": 234,
    }


def test_attempts_help_only_where_they_differ():
    asked = {"rate": 0.7, "difference": 0.05, "attempts": [1, 4]}
    once, repeated = outof.plan(**asked, consistency=1).questions
    assert once == repeated
    # Independent attempts of unrelated models are as good as questions.
    once, repeated = outof.plan(**asked, similarity=0, consistency=0).total
    assert once == pytest.approx(repeated, rel=0.02)


def test_the_words_give_the_questions_for_other_attempts_too():
    asked = {"rate": 0.5, "difference": 0.1, "attempts": 4, "similarity": 0.1 / np.sqrt(0.06), "level": 0.95}
    assert "234 questions with 1 attempt," in " ".join(describe(outof.plan(**asked), asked).split())


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"attempts": 0}, "1 or more"),
        ({"similarity": 0.9}, "more than with itself"),
        ({"arms": 3}, "no bearing"),
    ],
)
def test_slips_are_refused(slip, message):
    with pytest.raises(outof.InputError, match=message):
        outof.plan(**{"rate": 0.7, "difference": 0.05, "attempts": 4} | slip)


@pytest.mark.parametrize("attempts", [1, 4])
def test_the_leaderboard_has_the_planned_power(attempts):
    rng, skills = np.random.default_rng(1), np.array([0.45, 0.0])[:, None]

    def chances(questions):
        return 1 / (1 + np.exp(-skills - rng.normal(0, 2, questions) - rng.normal(0, 1, (2, questions))))

    many = chances(200_000)
    rates = many.mean(axis=1)
    spread = np.sqrt(rates * (1 - rates))
    correlations = np.cov(many) / np.outer(spread, spread)
    size = int(questions_needed(*rates, attempts, correlations[0, 1], correlations[0, 0], 0.95, 0.8))
    runs = (complete(rng.binomial(attempts, chances(size)) / attempts) for _ in range(400))
    assert np.mean([compare_pairs(run, 0.95).p_value[0, 1] <= 0.05 for run in runs]) == pytest.approx(
        0.8, abs=0.05
    )
